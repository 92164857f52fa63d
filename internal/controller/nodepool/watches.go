package nodepool

import (
	"context"
	"maps"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/scope"
)

func controlPlaneChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(scope.ControlPlane), e.ObjectNew.(scope.ControlPlane)
		return !before.GetDeletionTimestamp().Equal(after.GetDeletionTimestamp()) ||
			!equality.Semantic.DeepEqual(before.Observation(), after.Observation())
	}}
}

// hostOfferChanged skips a host node's heartbeats.
func hostOfferChanged() predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld.(*corev1.Node), e.ObjectNew.(*corev1.Node)
		return before.Spec.Unschedulable != after.Spec.Unschedulable || !maps.Equal(before.Labels, after.Labels) ||
			kubevirt.HostDown(before) != kubevirt.HostDown(after) ||
			!equality.Semantic.DeepEqual(before.Status.Allocatable, after.Status.Allocatable)
	}}
}

func onlyDeletions() predicate.Predicate {
	return predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool { return false },
		UpdateFunc: func(event.UpdateEvent) bool { return false },
	}
}

// unreadyNeighbours wakes the pools that may be waiting for room in the
// namespace of a changed host object.
func (c *controller) unreadyNeighbours() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		pools, err := c.scope.NodePools.List(ctx, c.kube, client.UnsafeDisableDeepCopy)
		if err != nil {
			c.Log.Info("Cannot tell which pools wait for room", "error", err)
		}
		var requests []reconcile.Request
		for _, pool := range pools {
			ready := pool.GetCondition(xpv2.TypeReady)
			if pool.HostNamespace() == changed.GetNamespace() && (ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != pool.GetGeneration()) {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(pool)})
			}
		}
		return requests
	})
}
