package setup

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/scope"
)

// A workerPool is a controller's workers behind a limiter. A request's namespace is
// its tenant, and each reconcile hangs for a while unless that is "healthy".
type workerPool struct {
	Queue
	served     sync.Map
	reconciles atomic.Int32
}

const hang = 20 * time.Second

func startWorkers(t *testing.T) *workerPool {
	options := Options{Workers: 16, Clock: clock.RealClock{}}
	requeue := &Requeuer{}
	c := &workerPool{Queue: connectedQueue(t, requeue, scope.Namespaced)}
	limiter := options.LimitPerTenant(reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
		if request.Namespace != "healthy" {
			time.Sleep(hang)
		}
		c.served.Store(request, true)
		c.reconciles.Add(1)
		return reconcile.Result{}, nil
	}), requeue, func(_ context.Context, request reconcile.Request) client.ObjectKey {
		return client.ObjectKey{Name: request.Namespace}
	})
	var workers sync.WaitGroup
	for range options.Workers {
		workers.Go(func() {
			for request, down := c.Get(); !down; request, down = c.Get() {
				_, _ = limiter.Reconcile(t.Context(), request)
				c.Done(request)
			}
		})
	}
	t.Cleanup(func() {
		c.ShutDown()
		workers.Wait()
	})
	return c
}

func (c *workerPool) enqueue(tenant string, resources int) {
	for i := range resources {
		c.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: tenant, Name: fmt.Sprint(i)}})
	}
}

func TestTenantsThatHangHoldUpNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		tenants, resources int
		// noticed is how long it takes until each has hung once.
		noticed time.Duration
	}{
		"one with many resources":     {tenants: 1, resources: 64},
		"more than there are workers": {tenants: 24, resources: 8, noticed: 4 * hang},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool := startWorkers(t)
				for i := range c.tenants {
					pool.enqueue(fmt.Sprint("hangs", i), c.resources)
				}
				time.Sleep(c.noticed + time.Second)

				pool.enqueue("healthy", 1)
				synctest.Wait()
				if _, ok := pool.served.Load(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: "healthy", Name: "0"}}); !ok {
					t.Error("a healthy tenant has to wait")
				}

				all := c.tenants*c.resources + 1
				time.Sleep(time.Duration(all) * hang)
				if got := int(pool.reconciles.Load()); got != all {
					t.Errorf("there were %d reconciles, want one for each of the %d requests", got, all)
				}
			})
		})
	}
}
