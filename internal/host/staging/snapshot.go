package staging

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
	"github.com/skerry-dev/skerry/internal/planner/waves"
	"github.com/skerry-dev/skerry/internal/version"
)

// lastWave holds the clusters that no wave selects.
const lastWave = "rest"

// Snapshot returns what the planner needs to take the clusters to a Catalog.
func Snapshot(site *catalog.Catalog, revisions catalog.Revisions, clusters []*Cluster, now time.Time) (waves.Snapshot, error) {
	policy, target := site.Rollout, site.Revision()
	s := waves.Snapshot{
		Target: target.Name, Release: target.Spec.Release, Paused: policy.Paused,
		MaxConcurrent: int(cmp.Or(policy.MaxConcurrent, 5)), Timeout: cmp.Or(policy.Timeout, "30m").Duration(),
	}
	if stable := revisions.Stable(); stable != nil {
		s.Stable = stable.Name
	}
	var selectors []labels.Selector
	for i, wave := range append(slices.Clone(policy.Waves), catalogv1.Wave{Name: lastWave}) {
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(wave.Selector, &metav1.LabelSelector{}))
		if err != nil {
			return s, fmt.Errorf("the Catalog's rollout.waves[%d].selector: %w", i, err)
		}
		selectors = append(selectors, selector)
		s.Waves = append(s.Waves, waves.Wave{Name: wave.Name, Soak: cmp.Or(wave.Soak, policy.Soak, "5m").Duration()})
	}

	catalogs := map[*catalogv1.CatalogRevision]*catalog.Catalog{}
	for _, c := range clusters {
		composed, record := waves.Read(c.ControlPlane.GetAnnotations())
		revision := revisions.InForce(cmp.Or(record.Revision, composed.Revision))
		if catalogs[revision] == nil {
			catalogs[revision] = site.At(revision)
		}
		planned := c.describe(catalogs[revision], site, record, now)
		planned.Revision, planned.Refresh = cmp.Or(revision, target).Name, composed.Refresh
		planned.Applied = planned.Applied && composed.Revision == planned.Revision

		own := labels.Merge(composed.Labels, labels.Set{names.LabelNamespace: c.ControlPlane.GetNamespace()})
		planned.Wave = slices.IndexFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(own) })
		s.Clusters = append(s.Clusters, planned)
	}
	return s, nil
}

func (c *Cluster) describe(from, to *catalog.Catalog, record waves.Record, now time.Time) waves.Cluster {
	spec, observed := c.ControlPlane.Parameters(), c.ControlPlane.Observation()
	planned := waves.Cluster{
		Name: c.Name(), Record: record, Asleep: observed.Power.Hibernating(),
		Ignored: c.ControlPlane.GetAnnotations()[names.AnnotationIgnoreHealth] == "true",
	}
	planned.Unhealthy, planned.Broken = c.health()
	// The function refuses windows that cannot be read.
	planned.Window, _ = maintenance.At(spec.Maintenance, now)

	wanted := catalog.Minor(spec.Version)
	use := catalog.Usage{Minor: cmp.Or(catalog.Minor(observed.Version), wanted), TakesPatches: planned.Window.HasWindows}
	planned.Applied = wanted >= record.Minor
	var held []string
	for _, addon := range c.Addons {
		key, chart := addon.GetLabels()[names.LabelChart], addon.Parameters().Chart
		switch {
		case addon.GetAnnotations()[names.AnnotationHeld] == "":
			if key != "" && chart != nil && chart.Version != catalog.ChartVersion(from.Charts[key], use.Minor) {
				planned.Applied = false
			}
		case record.Release == version.Version:
			planned.Applied = false
		default:
			held = append(held, "Skerry's settings of "+addon.Parameters().ReleaseName)
		}
		if key != "" {
			use.Charts = append(use.Charts, key)
		}
	}
	use.Charts = slices.Compact(slices.Sorted(slices.Values(use.Charts)))
	planned.Changes = append(catalog.Changes(from, to, use), slices.Compact(slices.Sorted(slices.Values(held)))...)
	if planned.Minor = to.ForcedUpgrade(max(wanted, record.Minor), now); planned.Minor != "" {
		planned.Changes = append(planned.Changes, fmt.Sprintf("Kubernetes to %s, as %s has expired", planned.Minor, wanted))
	}
	return planned
}
