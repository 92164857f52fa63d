package setup

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type deadlineKey struct{}

// RequeueAfter asks, from inside an external client, for the resource to be
// reconciled again within d. The earliest request holds.
func RequeueAfter(ctx context.Context, d time.Duration) {
	earliest, ok := ctx.Value(deadlineKey{}).(*time.Duration)
	if d = max(d, time.Millisecond); ok && (*earliest == 0 || d < *earliest) {
		*earliest = d
	}
}

// withDeadlines honours RequeueAfter. The managed reconciler has no way of its
// own for Observe to say when its plan next changes.
func withDeadlines(inner reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		var earliest time.Duration
		result, err := inner.Reconcile(context.WithValue(ctx, deadlineKey{}, &earliest), request)
		// Without RequeueAfter the resource is gone, paused or backing off.
		if earliest > 0 && earliest < result.RequeueAfter {
			result.RequeueAfter = earliest
		}
		return result, err
	})
}
