package nodepool

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/scope"
)

// renameWindow is how long before a pool's deletion its successor may have been
// created. Crossplane does both in one reconcile, in either order.
const renameWindow = time.Minute

// whyNoRoom says why the rest of the cluster cannot take the pods of this pool,
// which is being removed. It returns "" if nothing suggests so.
func (e *external) whyNoRoom(ctx context.Context) (string, error) {
	pools, err := e.scope.NodePools.Under(ctx, e.kube, scope.ControlPlaneKey(e.resource), client.UnsafeDisableDeepCopy)
	if err != nil {
		return "", err
	}
	pools = slices.DeleteFunc(pools, func(pool scope.NodePool) bool { return meta.WasDeleted(pool) })
	slices.SortFunc(pools, func(a, b scope.NodePool) int { return strings.Compare(a.GetName(), b.GetName()) })
	for _, pool := range pools {
		successor := pool.GetCreationTimestamp().After(e.resource.GetDeletionTimestamp().Add(-renameWindow))
		ready, desired := pool.Observation().Ready, pool.Parameters().DesiredReplicas()
		// Without the tenant API every pool reports no Ready node, which says nothing of an old one.
		if successor && ready < max(desired, 1) || e.state.Reachable && ready < desired {
			return "node group " + workers.PoolOf(pool, "").Group + " is short of nodes", nil
		}
	}
	if !e.state.Reachable {
		return "", nil
	}
	if pending, err := e.tenant.UnscheduledPods(); err != nil || slices.ContainsFunc(pending, autoscale.NeedsNode) {
		return "pods are waiting for a node", nil //nolint:nilerr // Pods that cannot be listed may be waiting.
	}
	for _, node := range e.state.Nodes {
		if takesPods(node) {
			return "", nil
		}
	}
	return "the cluster has no other node", nil
}

// takesPods is false of this pool's own Nodes from their first drain, which cordons them.
func takesPods(node *corev1.Node) bool { return network.IsReady(node) && !node.Spec.Unschedulable }
