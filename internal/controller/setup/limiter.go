package setup

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// workersPerTenant is how many of a controller's workers one tenant may occupy.
	workersPerTenant = 2
	// A reconcile that takes longer than slowReconcile marks its tenant as slow, for slowFor.
	slowReconcile = 5 * time.Second
	slowFor       = 10 * time.Minute
)

// A TenantLimiter keeps tenants whose APIs hang from taking all of a controller's
// workers: each gets a few, and all the slow ones together get half. A request
// over the limit is requeued once a worker is free for it.
type TenantLimiter struct {
	inner       reconcile.Reconciler
	requeue     *Requeuer
	tenantOf    func(context.Context, reconcile.Request) client.ObjectKey
	clock       clock.PassiveClock
	slowWorkers int

	mu          sync.Mutex
	running     map[client.ObjectKey]int
	slowRunning int
	slowUntil   map[client.ObjectKey]time.Time
	// deferred is in order of arrival.
	deferred []tenantRequest
}

type tenantRequest struct {
	request reconcile.Request
	tenant  client.ObjectKey
}

// LimitPerTenant wraps a reconciler. tenantOf names the tenant whose API a request may block on.
func (o Options) LimitPerTenant(inner reconcile.Reconciler, requeue *Requeuer, tenantOf func(context.Context, reconcile.Request) client.ObjectKey) *TenantLimiter {
	return &TenantLimiter{
		inner: inner, requeue: requeue, tenantOf: tenantOf, clock: o.Clock, slowWorkers: max(o.Workers/2, 1),
		running: map[client.ObjectKey]int{}, slowUntil: map[client.ObjectKey]time.Time{},
	}
}

// Reconcile runs the inner reconciler now, or defers the request until a worker is free.
func (t *TenantLimiter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	release := t.acquire(tenantRequest{request, t.tenantOf(ctx, request)})
	if release == nil {
		return reconcile.Result{}, nil
	}
	defer release()
	return t.inner.Reconcile(ctx, request)
}

func (t *TenantLimiter) acquire(r tenantRequest) (release func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	began := t.clock.Now()
	if !t.hasRoom(r.tenant, began) {
		if !slices.Contains(t.deferred, r) {
			t.deferred = append(t.deferred, r)
		}
		return nil
	}
	slow := t.slowUntil[r.tenant].After(began)
	t.running[r.tenant]++
	if slow {
		t.slowRunning++
	}
	return func() { t.release(r.tenant, began, slow) }
}

func (t *TenantLimiter) release(tenant client.ObjectKey, began time.Time, slow bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.running[tenant]--; t.running[tenant] == 0 {
		delete(t.running, tenant)
	}
	if slow {
		t.slowRunning--
	}
	now := t.clock.Now()
	maps.DeleteFunc(t.slowUntil, func(_ client.ObjectKey, until time.Time) bool { return !until.After(now) })
	if now.Sub(began) > slowReconcile {
		t.slowUntil[tenant] = now.Add(slowFor)
	}
	t.deferred = slices.DeleteFunc(t.deferred, func(r tenantRequest) bool {
		admitted := t.hasRoom(r.tenant, now)
		if admitted {
			t.requeue.Now(r.request.NamespacedName)
		}
		return admitted
	})
}

func (t *TenantLimiter) hasRoom(tenant client.ObjectKey, now time.Time) bool {
	return t.running[tenant] < workersPerTenant && (t.slowRunning < t.slowWorkers || !t.slowUntil[tenant].After(now))
}
