package nodepool

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/scope"
)

func controlPlaneChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(scope.ControlPlane), e.ObjectNew.(scope.ControlPlane)
		return !before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
			!equality.Semantic.DeepEqual(before.Observation(), after.Observation())
	}}
}

func onlyDeletions() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(event.UpdateEvent) bool { return false },
	}
}

// unreadyNeighbours wakes the pools that may be waiting for room in the
// namespace of a changed host object, or may be over a cap on GPUs there.
func (c *controller) unreadyNeighbours() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		pools, err := c.scope.NodePools.List(ctx, c.kube, client.UnsafeDisableDeepCopy)
		if err != nil {
			c.Log.Info("Cannot tell which pools wait for room", "error", err)
		}
		var requests []reconcile.Request
		for _, pool := range pools {
			ready := pool.GetCondition(xpv2.TypeReady)
			unsettled := ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != pool.GetGeneration()
			if pool.HostNamespace() == changed.GetNamespace() && (unsettled || len(pool.Parameters().GPUs) > 0) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pool)})
			}
		}
		return requests
	})
}
