package cozystack

import (
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// AddChartDefaults switches on what Cozystack's addons do unasked, and what
// objects in the tenant therefore rely on. Observed is the release's Addon.
func AddChartDefaults(release *charts.Release, addons v1alpha1.Addons, observed compose.Object) error {
	var defaults values.Values
	switch {
	case release.Chart == charts.CertManager && addons.GatewayAPI.Enabled:
		defaults = values.At("config", values.Values{
			"apiVersion": "controller.config.cert-manager.io/v1alpha1", "kind": "ControllerConfiguration", "enableGatewayAPI": true,
		})
	case release.Chart == charts.IngressNginx:
		const flag = "enable-ssl-passthrough"
		// Adding it restarts the controller, so one that serves without it stays as it is.
		if observed.Exists() && observed.Text("spec", "forProvider", "values", "controller", "extraArgs", flag) == "" {
			return nil
		}
		defaults = values.At("controller.extraArgs."+flag, "true")
	default:
		return nil
	}
	if err := addValues(&release.Params, defaults); err != nil {
		return fmt.Errorf("cannot add Cozystack's values to %s: %w", release.Name, err)
	}
	return nil
}

func addValues(addon *infra.AddonParameters, defaults values.Values) error {
	own, err := values.Parse(addon.Values.Raw)
	if err != nil {
		return err
	}
	raw, err := json.Marshal(values.Merge(defaults, own))
	addon.Values = &runtime.RawExtension{Raw: raw}
	return err
}
