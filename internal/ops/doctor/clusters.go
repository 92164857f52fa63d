package doctor

import (
	"context"
	"slices"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/staging"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/scope"
)

// checkClusters finds what an edit of the Catalog has done to the clusters that run.
func checkClusters(ctx context.Context, e *exam) (string, error) {
	clusters, err := staging.Read(ctx, e)
	if absent(err) {
		return "none", nil
	} else if err != nil {
		return "", err
	}
	var refused, withdrawn []string
	for _, c := range clusters {
		if c.Refused() {
			refused = append(refused, c.Name())
		}
		if e.site.Versions[catalog.Minor(c.ControlPlane.Parameters().Version)].Disabled || slices.ContainsFunc(c.Pools, e.usesWithdrawn) {
			withdrawn = append(withdrawn, c.Name())
		}
	}
	if len(refused) > 0 {
		e.note(Warning, "the spec of "+rollout.Some(refused)+" is refused, so no edit of it takes effect", `see "skerry fleet"`)
	}
	if len(withdrawn) > 0 {
		e.note(Warning, rollout.Some(withdrawn)+" still uses what the Catalog has disabled", "keep those entries until their teams have moved on")
	}
	revisions, err := catalog.LoadRevisions(ctx, e)
	for _, r := range revisions {
		if r.Status.Phase == catalogv1.RolloutHalted {
			e.note(Warning, "the rollout of "+r.Name+" is halted: "+r.Status.Message, "mend that, or go back to the earlier Catalog")
		}
	}
	if absent(err) {
		err = nil
	}
	return count(len(clusters), "cluster") + ", none refused", err
}

func (e *exam) usesWithdrawn(pool scope.NodePool) bool {
	spec := pool.Parameters()
	return e.site.InstanceTypes[spec.InstanceType].Disabled || slices.ContainsFunc(spec.GPUs, func(gpu infra.GPU) bool { return e.site.GPUs[gpu.Name].Disabled })
}
