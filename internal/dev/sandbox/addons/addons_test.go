package addons

import (
	"testing"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/helm/values"
	"github.com/skerry-dev/skerry/test/must"
)

// A value that these charts ignored would go untested on real machines.
func TestTheChartsReadEveryValueThatSkerrySets(t *testing.T) {
	defaults := catalog.Defaults()
	plan, err := charts.For(charts.Cluster{
		Minor: defaults.DefaultVersion, Spec: &v1alpha1.KubernetesClusterSpec{},
		Network: infra.Network{PodCIDR: defaults.Network.PodCIDR, ServiceCIDR: defaults.Network.ServiceCIDR},
	}, &defaults.CatalogSpec)
	must.Succeed(t, err)
	checked := 0
	for _, release := range plan.Releases {
		chart, placeholder, err := load(release.Name)
		must.Succeed(t, err)
		if placeholder {
			continue
		}
		set, err := values.Parse(release.Params.Values.Raw)
		must.Succeed(t, err)
		known, err := values.Parse([]byte(chart.Files["values.yaml"]))
		must.Succeed(t, err)
		if unknown := values.Unknown(set, known); len(unknown) > 0 {
			t.Errorf("charts/%s does not read %v: add them to its values and templates", release.Name, unknown)
		}
		checked++
	}
	if checked != len(Tools) {
		t.Errorf("a plain cluster installs %d of the %d charts", checked, len(Tools))
	}
}
