package plan

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/staging"
	"github.com/skerry-dev/skerry/internal/planner/waves"
)

// CatalogInput is a fleet, with the Catalog that it has and the one that it would get.
type CatalogInput struct {
	Present, Next *catalog.Catalog
	Revisions     catalog.Revisions
	Clusters      []*staging.Cluster
	Now           time.Time
}

// A Wave is the clusters of one wave that a Catalog would change.
type Wave struct {
	Name     string          `json:"name"`
	Soak     string          `json:"soak"`
	Clusters []ClusterChange `json:"clusters"`
}

// A ClusterChange is what a Catalog does to one cluster.
type ClusterChange struct {
	Name    string   `json:"name"`
	Changes []string `json:"changes"`
	// Note says what it waits for beside its turn.
	Note string `json:"note,omitempty"`
}

// stagedFields are those of the Catalog that a revision holds, or that only steer rollouts.
var stagedFields = []string{"charts", "images", "mirror", "monitoring", "rollout", "versions"}

// MakeForCatalog plans a change of the Catalog.
func MakeForCatalog(in CatalogInput) (Plan, error) {
	p := Plan{Kind: catalogv1.Kind, Name: catalogv1.Name}
	s, err := staging.Snapshot(in.Next, in.Revisions, in.Clusters, in.Now)
	before, beforeErr := runtime.DefaultUnstructuredConverter.ToUnstructured(&in.Present.CatalogSpec)
	after, afterErr := runtime.DefaultUnstructuredConverter.ToUnstructured(&in.Next.CatalogSpec)
	if err := errors.Join(err, beforeErr, afterErr); err != nil {
		return p, err
	}
	if fields := slices.DeleteFunc(differing(before, after), func(field string) bool { return slices.Contains(stagedFields, field) }); len(fields) > 0 {
		p.Changes = append(p.Changes, Change{Action: Update, Part: "the settings that are not staged", Fields: fields})
	}

	for i, wave := range s.Waves {
		planned := Wave{Name: wave.Name, Soak: wave.Soak.String()}
		for _, c := range s.Clusters {
			if c.Wave == i && len(c.Changes) > 0 {
				planned.Clusters = append(planned.Clusters, ClusterChange{c.Name, c.Changes, waitOf(c)})
			}
		}
		if len(planned.Clusters) > 0 {
			p.Waves = append(p.Waves, planned)
		}
	}
	if s.Paused && len(p.Waves) > 0 {
		p.Warnings = append(p.Warnings, "rollout.paused is true, so no wave starts")
	}
	for _, c := range in.Clusters {
		p.Warnings = append(p.Warnings, effectsOn(c, in)...)
	}
	return p, nil
}

func waitOf(c waves.Cluster) string {
	switch {
	case c.Asleep:
		return "asleep, so it proves nothing"
	case c.Unhealthy != "":
		return c.Unhealthy + ", so it proves nothing"
	case c.Window.HasWindows && !c.Window.Open:
		return "in its window at " + c.Window.NextOpen.UTC().Format(time.RFC3339)
	}
	return ""
}

// effectsOn names what a Catalog does to a cluster outside the waves.
func effectsOn(c *staging.Cluster, in CatalogInput) (warnings []string) {
	warn := func(when bool, format string, args ...any) {
		if when {
			warnings = append(warnings, c.Name()+": "+fmt.Sprintf(format, args...))
		}
	}
	spec, kept := c.ControlPlane.Parameters(), in.Next.InUse(true)
	minor := catalog.Minor(spec.Version)
	next, err := kept.Version(minor)
	was := in.Present.Versions[minor]
	warn(err != nil, "its spec would be refused, as %s is gone: keep that entry, with disabled: true", minor)
	warn(err == nil && len(spec.Maintenance.Windows) == 0 && (next.Patch != was.Patch || next.Image != was.Image),
		"it has no windows, so the new patch or image of %s waits for its maintenance.refresh", minor)
	for _, pool := range c.Pools {
		group := pool.Parameters()
		size, err := kept.Size(group.InstanceType, group.Resources)
		warn(err != nil, "its spec would be refused, as %s is gone: keep that entry, with disabled: true", group.InstanceType)
		warn(err == nil && !equality.Semantic.DeepEqual(size, group.Size), "the nodes of group %s get another size, in a window or on a refresh", group.Group)
		for _, gpu := range slices.Compact(slices.Clone(group.GPUs)) {
			_, err := kept.GPU(gpu.Name)
			warn(err != nil, "its spec would be refused, as %s is gone: keep that entry, with disabled: true", gpu.Name)
		}
	}
	return warnings
}
