package cluster

import (
	"cmp"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/waves"
)

// reportComposed tells the provider, through the ControlPlane, what it needs to stage changes.
func (c *cluster) reportComposed(controlPlane compose.Child) error {
	composed := waves.Composed{Revision: c.Revision, Refresh: c.spec.Maintenance.Refresh}
	err := c.Composite.Decode(&composed.Labels, "metadata", "labels")
	controlPlane.Annotations[names.AnnotationComposed] = waves.Encode(composed)
	return err
}

// maintenance is the spec's. A refresh that lets a revision in has been acted on
// by the time that the revision's patch and image arrive, so they bring a new one.
func (c *cluster) maintenance() infra.Maintenance {
	m := c.spec.Maintenance
	if c.Rollout.Refreshed && c.Rollout.Refresh == m.Refresh {
		m.Refresh = c.Rollout.Revision
	}
	return m
}

// waiting lists the changes that have yet to reach the cluster.
func (c *cluster) waiting(children []compose.Child) []string {
	hasWindows, subject := len(c.spec.Maintenance.Windows) > 0, "waits for its wave"
	if hasWindows {
		subject += " and a window"
	}
	return prefixed(subject, c.Waiting(cmp.Or(catalog.Minor(c.running.Version), c.minor()), hasWindows, children))
}
