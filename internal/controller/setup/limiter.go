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
	// A pass that takes longer than slowPass marks its tenant as slow, for slowFor.
	slowPass = 5 * time.Second
	slowFor  = 10 * time.Minute
)

// A TenantLimiter keeps tenants whose APIs hang from taking all of a controller's
// workers: each gets a few, and all the slow ones together get half. It is also
// a source of the controller, to call back the requests that it turned away.
type TenantLimiter struct {
	inner     reconcile.Reconciler
	tenantOf  func(context.Context, reconcile.Request) client.ObjectKey
	clock     clock.PassiveClock
	slowLanes int

	mu         sync.Mutex
	queue      Queue
	inside     map[client.ObjectKey]int
	slowInside int
	slowUntil  map[client.ObjectKey]time.Time
	// turnedAway is in order of arrival.
	turnedAway []visit
}

type visit struct {
	request reconcile.Request
	tenant  client.ObjectKey
}

// LimitPerTenant wraps a reconciler. tenantOf names whom a request's pass may wait for.
func (o Options) LimitPerTenant(inner reconcile.Reconciler, tenantOf func(context.Context, reconcile.Request) client.ObjectKey) *TenantLimiter {
	return &TenantLimiter{
		inner: inner, tenantOf: tenantOf, clock: o.Clock, slowLanes: max(o.Workers/2, 1),
		inside: map[client.ObjectKey]int{}, slowUntil: map[client.ObjectKey]time.Time{},
	}
}

// Start makes it a source.
func (t *TenantLimiter) Start(_ context.Context, queue Queue) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue = queue
	return nil
}

// Reconcile runs a pass now, or once there is room for it.
func (t *TenantLimiter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	leave := t.enter(visit{request, t.tenantOf(ctx, request)})
	if leave == nil {
		return reconcile.Result{}, nil
	}
	defer leave()
	return t.inner.Reconcile(ctx, request)
}

func (t *TenantLimiter) enter(v visit) (leave func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	began := t.clock.Now()
	if !t.hasRoom(v.tenant, began) {
		if !slices.Contains(t.turnedAway, v) {
			t.turnedAway = append(t.turnedAway, v)
		}
		return nil
	}
	slow := t.slowUntil[v.tenant].After(began)
	t.inside[v.tenant]++
	if slow {
		t.slowInside++
	}
	return func() { t.leave(v.tenant, began, slow) }
}

func (t *TenantLimiter) leave(tenant client.ObjectKey, began time.Time, slow bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.inside[tenant]--; t.inside[tenant] == 0 {
		delete(t.inside, tenant)
	}
	if slow {
		t.slowInside--
	}
	now := t.clock.Now()
	maps.DeleteFunc(t.slowUntil, func(_ client.ObjectKey, until time.Time) bool { return !until.After(now) })
	if now.Sub(began) > slowPass {
		t.slowUntil[tenant] = now.Add(slowFor)
	}
	t.turnedAway = slices.DeleteFunc(t.turnedAway, func(v visit) bool {
		called := t.hasRoom(v.tenant, now)
		if called {
			t.queue.Add(v.request)
		}
		return called
	})
}

func (t *TenantLimiter) hasRoom(tenant client.ObjectKey, now time.Time) bool {
	return t.inside[tenant] < workersPerTenant && (t.slowInside < t.slowLanes || !t.slowUntil[tenant].After(now))
}
