// Package arbiter shares each host's GPUs between node pools. It runs the sharing
// planner, writes its notices on VMs, and tells each pool which VMs it may create.
//
// All that a plan depends on is recorded on the host. What is kept in memory only
// bridges the moments before a cache shows a write.
package arbiter

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	// settle folds a burst of changes into one plan.
	settle = 100 * time.Millisecond
	// hostTimeout keeps a host that does not answer from holding up the others.
	hostTimeout = 10 * time.Second
	// retry follows a conflict, or a change that makes the plan in hand out of date.
	retry = 250 * time.Millisecond
)

// An Arbiter serves the pools of both scopes, since they share the same hosts.
// The zero value is ready for Setup.
type Arbiter struct {
	setup.Options
	kube client.Client
	// replan schedules the arbiter's own controller, and wake the pools' controllers.
	replan, wake setup.Requeuer

	mu     sync.Mutex
	scopes []scope.Scope
	// boards are keyed by their hosts' IDs, and homes hold that ID for each pool.
	boards map[string]*board
	homes  map[types.UID]string
}

// Setup adds a scope's pools. Each scope has a controller, whose one request stands for all hosts.
func (a *Arbiter) Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	a.mu.Lock()
	if a.scopes == nil {
		a.Options, a.kube, a.boards, a.homes = o, mgr.GetClient(), map[string]*board{}, map[types.UID]string{}
	}
	a.scopes = append(a.scopes, s)
	first := len(a.scopes) == 1
	a.mu.Unlock()

	b := builder.ControllerManagedBy(mgr).Named("gpu-arbiter-" + s.Name).WithOptions(o.ControllerOptions())
	changed := setup.EnqueueAfter(settle, func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{{}} })
	b.Watches(s.NodePools.New(), changed, builder.WithPredicates(predicate.GenerationChangedPredicate{}, hasGPUs))
	if first {
		b.Watches(&catalogv1.Catalog{}, changed).
			Watches(&catalogv1.GPUReservation{}, changed, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, changed, hasGPUs)).
			WatchesRawSource(o.Hosts.Watch(host.Shared, &virtv1.VirtualMachineInstance{}, changed, hasGPUs)).
			WatchesRawSource(o.Hosts.Watch(host.Shared, &corev1.ResourceQuota{}, changed, quotaChanged)).
			WatchesRawSource(o.Hosts.Watch(host.Shared, &corev1.Node{}, changed, setup.Changed(kubevirt.OfferChanged))).
			WatchesRawSource(a.replan.Source(scope.Cluster)) // An empty key has no namespace.
	}
	return b.Complete(a)
}

var (
	hasGPUs = predicate.NewPredicateFuncs(func(o client.Object) bool {
		pool, isPool := o.(scope.NodePool)
		return isPool && len(pool.Parameters().GPUs) > 0 || gpu.HasDevices(o)
	})
	quotaChanged = setup.Changed(func(old, quota *corev1.ResourceQuota) bool { return !equality.Semantic.DeepEqual(old.Spec, quota.Spec) })
)

// Answers wakes a scope's pools whenever the arbiter's answer to them changes.
func (a *Arbiter) Answers(s scope.Scope) source.Source { return a.wake.Source(s) }

// Reconcile plans for every host.
func (a *Arbiter) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	site, err := a.readSite(ctx)
	if err != nil {
		return reconcile.Result{}, err
	}
	boards := a.allBoards()
	failures := make([]error, len(boards))
	var planning sync.WaitGroup
	for i, b := range boards {
		planning.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, hostTimeout)
			defer cancel()
			b.mu.Lock()
			defer b.mu.Unlock()
			failures[i] = a.plan(ctx, b, "")
		})
	}
	planning.Wait()
	return reconcile.Result{}, errors.Join(append(failures, a.reportReservations(ctx, site, boards))...)
}

func (a *Arbiter) replanAt(t time.Time) {
	if !t.IsZero() {
		a.replan.After(client.ObjectKey{}, max(t.Sub(a.Clock.Now()), settle))
	}
}
