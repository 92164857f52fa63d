package setup

import (
	"context"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	// The autoscaler has seen every tenant once it has connected to no new one for lull.
	lull = time.Second
	// longestCatchUp keeps a stream of new clusters from holding the old ones back.
	longestCatchUp = 30 * time.Second
)

// urgentFirst holds settled resources back after a start, while the autoscaler
// looks for waiting pods in every tenant. A pool that it resizes is no longer
// settled, and so has the CPU and the workers to itself.
func urgentFirst[T resource.Managed](o Options, kube client.Reader, kind scope.Kind[T], inner reconcile.Reconciler) reconcile.Reconciler {
	began := sync.OnceValue(o.Clock.Now)
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if age := o.Clock.Since(began()); o.CatchUp && age < longestCatchUp && (age < lull || time.Since(o.Tenants.LastOpened()) < lull) {
			if m, err := kind.Get(ctx, kube, request.NamespacedName); err == nil && settled(m) && m.GetCreationTimestamp().Time.Before(began()) {
				return reconcile.Result{RequeueAfter: lull, Priority: new(handler.LowPriority)}, nil
			}
		}
		return inner.Reconcile(ctx, request)
	})
}

func settled(m resource.Managed) bool {
	ready := m.GetCondition(xpv2.TypeReady)
	return ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == m.GetGeneration() && !meta.WasDeleted(m)
}
