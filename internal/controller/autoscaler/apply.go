package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Placed pods are not watched, so a cluster that could shrink is read every
// tenth of its idle time, within these bounds.
const (
	shortestScan = time.Second
	longestScan  = time.Minute
)

func (r *reconciler) resize(ctx context.Context, c *cluster, plan autoscale.Plan) error {
	for _, g := range c.snapshot.Groups {
		pool, size := c.pools[g.Name], plan.Sizes[g.Name]
		if frozen(pool) {
			continue
		}
		before, spec := pool.DeepCopyObject().(scope.NodePool), pool.Parameters()
		remove := slices.DeleteFunc(slices.Clone(spec.RemoveNodes), func(name string) bool { return c.vms[name] == nil })
		remove = append(remove, size.Remove...)
		// A size that only minReplicas holds up is stored too. Otherwise
		// lowering the minimum would take nodes that are in use.
		if int(ptr.Deref(spec.Replicas, 0)) == size.Replicas && slices.Equal(remove, spec.RemoveNodes) {
			continue
		}
		spec.Replicas, spec.RemoveNodes = new(int32(size.Replicas)), remove
		// The lock keeps a plan from a stale cache from counting a change twice.
		if err := r.kube.Patch(ctx, pool, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("cannot resize node group %s: %w", g.Name, err)
		}
		switch {
		case size.Replicas > g.Replicas:
			r.events.Event(pool, event.Normal("ScaledUp", fmt.Sprintf("From %d to %d nodes, for pending pods", g.Replicas, size.Replicas)))
		case size.Replicas < g.Replicas:
			r.events.Event(pool, event.Normal("ScaledDown", fmt.Sprintf("From %d to %d nodes, as no pod needs the others", g.Replicas, size.Replicas)))
		}
	}
	return nil
}

func (c *cluster) storeIdleTimes(ctx context.Context, plan autoscale.Plan) error {
	var failures []error
	for _, n := range c.snapshot.Nodes {
		since, vm := plan.Idle[n.Name], c.vms[n.Name]
		if vm == nil || n.Leaving || since.Equal(n.IdleSince) {
			continue
		}
		marked := vm.DeepCopy()
		delete(marked.Annotations, annotationIdleSince)
		if !since.IsZero() {
			metav1.SetMetaDataAnnotation(&marked.ObjectMeta, annotationIdleSince, since.UTC().Format(time.RFC3339Nano))
		}
		if err := c.host.Client.Patch(ctx, marked, client.MergeFrom(vm)); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("cannot note whether node %s is idle: %w", n.Name, err))
		}
	}
	return errors.Join(failures...)
}

// nextScan is how soon to look again although nothing wakes us. Zero is never.
func (c *cluster) nextScan(plan autoscale.Plan) time.Duration {
	if len(c.pending) == 0 && !c.mayShrink() {
		return 0
	}
	next, idleTimes := longestScan, map[string]time.Duration{}
	for _, g := range c.snapshot.Groups {
		if idleTimes[g.Name] = g.IdleTime; g.Replicas > g.Min {
			next = min(next, g.IdleTime/10)
		}
	}
	for _, n := range c.snapshot.Nodes {
		if since, idle := plan.Idle[n.Name]; idle {
			if left := since.Add(idleTimes[n.Group]).Sub(c.snapshot.Now); left > 0 {
				next = min(next, left)
			}
		}
	}
	return max(next, shortestScan)
}
