package setup

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/skerry-dev/skerry/internal/scope"
)

// A Requeuer schedules reconciles of one kind, in either scope, from code that
// cannot return a reconcile.Result: an external client, a background operation,
// or a handler of the other scope's controller. The zero value is ready to use.
type Requeuer struct {
	// queues holds each controller's Queue, keyed by Scope.ClusterScoped.
	queues sync.Map
}

// Source connects the Requeuer to the queue of one scope's controller.
func (r *Requeuer) Source(s scope.Scope) source.Source {
	return source.Func(func(_ context.Context, queue Queue) error {
		r.queues.Store(s.ClusterScoped, queue)
		return nil
	})
}

// After has a resource reconciled within the delay. It does nothing before the
// resource's controller has started, which then reconciles everything anyway.
func (r *Requeuer) After(key client.ObjectKey, delay time.Duration) {
	if queue, started := r.queues.Load(key.Namespace == ""); started {
		queue.(Queue).AddAfter(reconcile.Request{NamespacedName: key}, delay)
	}
}

// Now has resources reconciled at once.
func (r *Requeuer) Now(keys ...client.ObjectKey) {
	for _, key := range keys {
		r.After(key, 0)
	}
}
