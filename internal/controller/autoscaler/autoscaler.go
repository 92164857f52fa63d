// Package autoscaler sizes all node pools of each cluster together. It only
// writes their replicas: the pools create, drain and delete the VMs.
package autoscaler

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// reconcileTimeout bounds one reconcile of a cluster: reading it, planning and writing.
const reconcileTimeout = 30 * time.Second

// A reconciler's requests name ControlPlanes.
type reconciler struct {
	setup.Options
	kube     client.Client
	scope    scope.Scope
	events   event.Recorder
	memories memories
	// adminScope is true once the cluster-scoped kinds are active.
	adminScope *atomic.Bool
}

// Setup returns the controller.
func Setup() setup.Controller {
	adminScope := &atomic.Bool{}
	return func(mgr manager.Manager, o setup.Options, s scope.Scope) error {
		if s.ClusterScoped {
			adminScope.Store(true)
		}
		r := &reconciler{Options: o, kube: mgr.GetClient(), scope: s, events: setup.NewRecorder(mgr, "autoscaler"), adminScope: adminScope}
		return r.watch(mgr)
	}
}

func (r *reconciler) watch(mgr manager.Manager) error {
	kube, o, s := r.kube, r.Options, r.scope
	itself := func(_ context.Context, key client.ObjectKey) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: key}}
	}
	requeue := &setup.Requeuer{}
	limiter := o.LimitPerTenant(r, requeue, func(_ context.Context, request reconcile.Request) client.ObjectKey { return request.NamespacedName })
	return builder.ControllerManagedBy(mgr).
		Named("autoscaler-"+s.Name).
		WithOptions(o.ControllerOptions()).
		For(s.ControlPlanes.New()).
		Watches(s.NodePools.New(), scope.ToControlPlane()).
		Watches(s.Addons.New(), scope.ToControlPlane(), builder.WithPredicates(gpuSharingChanged)).
		Watches(&catalogv1.Catalog{}, s.ControlPlanes.All(kube)).
		WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, s.ControlPlanes.ByHostLabel(kube, names.LabelControlPlane))).
		WatchesRawSource(o.Tenants.Watch(s, tenant.Nodes, itself)).
		WatchesRawSource(o.Tenants.Watch(s, tenant.UnscheduledPods, itself)).
		WatchesRawSource(requeue.Source(s)).
		Complete(limiter)
}

var gpuSharingChanged = setup.Changed(func(old, addon scope.Addon) bool {
	return old.Observation().GPUSharing != addon.Observation().GPUSharing
})

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	controlPlane, err := r.scope.ControlPlanes.Get(ctx, r.kube, key)
	if apierrors.IsNotFound(err) {
		r.memories.forget(key)
		r.Tenants.Forget(key) // A reconcile may have reconnected while it was being deleted.
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	observed := controlPlane.Observation()
	if meta.WasDeleted(controlPlane) || setup.Paused(controlPlane) || observed.Power.Hibernating() || !observed.Serving {
		return reconcile.Result{}, nil
	}

	memory := r.memories.of(key)
	if delay := memory.notBefore.Sub(r.Clock.Now()); delay > 0 {
		return reconcile.Result{RequeueAfter: delay}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	next, err := r.scale(ctx, controlPlane, memory)
	switch {
	case errors.Is(err, tenant.ErrUnavailable):
		return reconcile.Result{RequeueAfter: longestScan}, nil
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: shortestScan}, nil
	case errors.Is(err, autoscale.ErrFull), errors.Is(err, tenant.ErrEndless):
		r.events.Event(controlPlane, event.Warning("AutoscalingStopped", err))
		memory.notBefore = r.Clock.Now().Add(maxBackoff)
		return reconcile.Result{RequeueAfter: maxBackoff}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// scale makes one reconcile, and says how soon the next is due if nothing happens.
func (r *reconciler) scale(ctx context.Context, controlPlane scope.ControlPlane, memory *memory) (time.Duration, error) {
	c, err := r.observe(ctx, controlPlane)
	if err != nil {
		return 0, err
	}
	// From here on, the tenant decides how long the reconcile takes.
	defer func(began time.Time) {
		took := r.Clock.Since(began)
		memory.backOff(began, took)
		reconcileSeconds.Observe(took.Seconds())
	}(r.Clock.Now())

	c.snapshot.Workload = autoscale.NewWorkload()
	if c.needsWorkload() {
		if c.snapshot.Workload, err = c.readWorkload(ctx); err != nil {
			return 0, err
		}
	}
	plan, err := autoscale.Decide(ctx, c.snapshot)
	if err != nil {
		return 0, err
	}
	if err := errors.Join(r.resize(ctx, c, plan), c.storeActivity(ctx, plan)); err != nil {
		return 0, err
	}
	c.tell(ctx, plan, memory)
	return c.nextScan(plan), c.answer(ctx, plan)
}
