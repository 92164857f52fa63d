package autoscaler

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Placed pods are not watched, so a cluster that could shrink is read every
// tenth of its idle time, within these bounds.
const (
	shortestScan = time.Second
	longestScan  = time.Minute
	gpuScan      = 15 * time.Second
)

func (r *reconciler) resize(ctx context.Context, c *cluster, plan autoscale.Plan) error {
	for _, g := range c.snapshot.Groups {
		pool, size := c.pools[g.Name], plan.Sizes[g.Name]
		if setup.Frozen(pool) {
			continue
		}
		before, spec := pool.DeepCopyObject().(scope.NodePool), pool.Parameters()
		remove := slices.DeleteFunc(slices.Clone(spec.RemoveNodes), func(name string) bool { return c.vms[name] == nil })
		remove = append(remove, size.Remove...)
		var gangs []infra.Gang
		for _, gang := range size.Gangs {
			gangs = append(gangs, infra.Gang{Name: gang.Key, Nodes: int32(gang.Nodes)})
		}
		// A size that only minReplicas holds up is stored too. Otherwise
		// lowering the minimum would take nodes that are in use.
		if int(ptr.Deref(spec.Replicas, 0)) == size.Replicas && slices.Equal(remove, spec.RemoveNodes) && slices.Equal(gangs, spec.Gangs) {
			continue
		}
		spec.Replicas, spec.RemoveNodes, spec.Gangs = new(int32(size.Replicas)), remove, gangs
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

// storeActivity notes on each VM what its node is doing, where that has changed.
func (c *cluster) storeActivity(ctx context.Context, plan autoscale.Plan) error {
	var failures []error
	for _, n := range c.snapshot.Nodes {
		vm := c.vms[n.Name]
		if vm == nil || n.Leaving {
			continue
		}
		activity := kubevirt.Activity{IdleSince: plan.Idle[n.Name], GPUsInUse: -1}
		if use, hasGPUs := plan.Uses[n.Name]; hasGPUs {
			// A GPU that is shared out counts as in use from its first slice.
			const rounding = 1e-9
			activity.GPUsInUse = int(math.Ceil(use.Share*float64(len(vm.Spec.Template.Spec.Domain.Devices.GPUs)) - rounding))
			activity.BusySince, activity.Job = use.Since, use.Gang
		}
		marked := vm.DeepCopy()
		if kubevirt.SetActivity(marked, activity); maps.Equal(marked.Annotations, vm.Annotations) {
			continue
		}
		if err := c.host.Client.Patch(ctx, marked, client.MergeFrom(vm)); client.IgnoreNotFound(err) != nil {
			failures = append(failures, fmt.Errorf("cannot note whether node %s is idle: %w", n.Name, err))
		}
	}
	return errors.Join(failures...)
}

// nextScan is how soon to look again although nothing wakes us. Zero is never.
func (c *cluster) nextScan(plan autoscale.Plan) time.Duration {
	switch {
	case c.expectsRequest || plan.Gathering:
		return shortestScan
	case !c.needsWorkload() && !c.hasTemplates:
		return 0
	}
	next, idleTimes := longestScan, map[string]time.Duration{}
	for _, g := range c.snapshot.Groups {
		if idleTimes[g.Name] = g.IdleTime; g.Replicas > g.Min {
			next = min(next, g.IdleTime/10)
		}
	}
	for _, n := range c.snapshot.Nodes {
		// Neither a pod's end nor a DRA driver's start is watched, and others may wait for these GPUs.
		if _, hasGPUs := plan.Uses[n.Name]; hasGPUs {
			next = min(next, gpuScan)
		}
		if since, idle := plan.Idle[n.Name]; idle {
			if left := since.Add(idleTimes[n.Group]).Sub(c.snapshot.Now); left > 0 {
				next = min(next, left)
			}
		}
	}
	return max(next, shortestScan)
}
