package catalog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

// ChartVersion returns the version of a chart for a Kubernetes minor.
func ChartVersion(chart v1alpha1.Chart, minor string) string {
	return cmp.Or(chart.VersionByMinor[minor], chart.Version)
}

// Usage is what one cluster takes from the staged choices.
type Usage struct {
	Minor string
	// Charts are keys of the Catalog.
	Charts []string
	// TakesPatches is true of a cluster with maintenance windows. Any other
	// takes a patch or a node image only when its team asks.
	TakesPatches bool
}

// Changes says what a cluster would get by moving from one Catalog to another.
// The same change has the same words for every cluster.
func Changes(from, to *Catalog, use Usage) []string {
	var changes []string
	note := func(changed bool, format string, args ...any) {
		if changed {
			changes = append(changes, fmt.Sprintf(format, args...))
		}
	}
	for _, key := range use.Charts {
		a, b := from.Charts[key], to.Charts[key]
		version := ChartVersion(b, use.Minor)
		moved := a.Repository != b.Repository || a.Name != b.Name || a.Manifests != b.Manifests || a.Placeholder != b.Placeholder
		note(ChartVersion(a, use.Minor) != version, "chart %s to %s", key, version)
		note(moved, "the source of chart %s", key)
	}
	a, b := from.Versions[use.Minor], to.Versions[use.Minor]
	note(use.TakesPatches && a.Patch != b.Patch, "Kubernetes to %s", b.Patch)
	note(use.TakesPatches && a.Image != b.Image, "the node image of %s", use.Minor)
	note(a.GPUDriver != b.GPUDriver && slices.Contains(use.Charts, "gpu-operator"), "the GPU driver of %s", use.Minor)
	note(from.Monitoring != to.Monitoring && slices.Contains(use.Charts, "victoria-metrics-agent"), "the destinations of metrics and logs")
	note(from.Images != to.Images, "the images of helpers and addons")
	note(from.Mirror != to.Mirror, "the mirror")
	return changes
}
