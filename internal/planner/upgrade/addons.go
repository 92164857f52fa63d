package upgrade

import (
	"slices"
	"strings"

	"github.com/skerry-dev/skerry/internal/catalog"
)

// stepwise are the charts that support an upgrade only from the line before.
var stepwise = []string{"cilium", "cert-manager", "flux2"}

// An Addon is a release of one of the Catalog's charts.
type Addon struct {
	// Chart is its key in the Catalog.
	Chart string
	// Installed is its chart as name-version, or "". Running is false while its pods have yet to take that up.
	Installed string
	Running   bool
}

// AddonBehind returns a Snapshot's AddonBehind. Charts follow the minor that runs,
// so the control plane must not outrun one that has a step to take at both this minor and the next.
func AddonBehind(site *catalog.Catalog, controlPlane string, addons []Addon) string {
	for _, addon := range addons {
		chart := site.Charts[addon.Chart]
		now, next := catalog.ChartVersion(chart, name(minor(controlPlane))), catalog.ChartVersion(chart, name(minor(controlPlane)+1))
		if slices.Contains(stepwise, addon.Chart) && addon.Installed != "" && now != next &&
			(!addon.Running || !strings.HasSuffix(addon.Installed, "-"+now)) {
			return addon.Chart
		}
	}
	return ""
}
