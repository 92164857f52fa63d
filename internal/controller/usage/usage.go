// Package usage keeps each namespace's usage record current.
package usage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/accounting"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	// writeEvery is the least time between two writes of a record. A provider that
	// dies loses when exactly things changed in that time, and no more.
	writeEvery = 30 * time.Second
	// settle folds a burst of changes into one reading.
	settle = time.Second
)

// A reconciler's requests name namespaces on the hosts. One serves both scopes.
type reconciler struct {
	setup.Options
	kube client.Client
	live client.Reader

	mu     sync.Mutex
	scopes []scope.Scope
	// recent holds an *account for each namespace that has been written within writeEvery.
	recent sync.Map
}

type account struct {
	*accounting.Stored
	written time.Time
	dirty   bool
}

// Setup returns the controller.
func Setup() setup.Controller {
	r := &reconciler{}
	return func(mgr manager.Manager, o setup.Options, s scope.Scope) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.scopes = append(r.scopes, s); len(r.scopes) > 1 {
			return nil
		}
		r.Options, r.kube, r.live = o, mgr.GetClient(), mgr.GetAPIReader()
		itsNamespace := func(_ context.Context, vm client.Object) []reconcile.Request {
			return []reconcile.Request{requestFor(vm.GetNamespace())}
		}
		return builder.ControllerManagedBy(mgr).Named("usage-records").WithOptions(o.ControllerOptions()).
			WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, setup.EnqueueAfter(settle, itsNamespace),
				setup.Changed(func(old, vm *virtv1.VirtualMachine) bool { return kubevirt.Runs(old) != kubevirt.Runs(vm) }))).
			Watches(&catalogv1.Catalog{}, setup.EnqueueAfter(settle, func(ctx context.Context, _ client.Object) []reconcile.Request {
				requests, _ := r.recorded(ctx) // A namespace is looked at again with its next VM.
				return requests
			})).
			Watches(&catalogv1.GPUReservation{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
				return []reconcile.Request{requestFor(o.(*catalogv1.GPUReservation).Spec.Namespace)} // Its phase changes at its start and end.
			})).
			WatchesRawSource(source.Func(r.catchUp)).
			Complete(r)
	}
}

func requestFor(namespace string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: namespace}}
}

func (r *reconciler) recorded(ctx context.Context) (requests []reconcile.Request, err error) {
	namespaces, err := accounting.Namespaces(ctx, r.live)
	for _, namespace := range namespaces {
		requests = append(requests, requestFor(namespace))
	}
	return requests, err
}

// catchUp closes the accounts of VMs that went while no provider ran.
func (r *reconciler) catchUp(ctx context.Context, queue setup.Queue) error {
	go func() {
		_ = wait.PollUntilContextCancel(ctx, writeEvery, true, func(ctx context.Context) (bool, error) { // It fails only as ctx ends.
			requests, err := r.recorded(ctx)
			for _, request := range requests {
				queue.AddAfter(request, settle)
			}
			return err == nil, nil
		})
	}()
	return nil
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	namespace, now := request.Name, r.Clock.Now().Truncate(time.Second)
	held, err := r.held(ctx, namespace, now)
	if err != nil {
		return reconcile.Result{}, err
	}
	a := &account{}
	if known, ok := r.recent.LoadAndDelete(namespace); ok {
		a = known.(*account)
	} else if a.Stored, err = accounting.Read(ctx, r.live, namespace); err != nil {
		return reconcile.Result{}, err
	}
	if !a.Holds(held) {
		a.Set(held, now)
		a.dirty = true
	}
	if a.dirty && now.Sub(a.written) >= writeEvery {
		if err := a.Write(ctx, r.kube); err != nil {
			return reconcile.Result{}, err // The retry starts from what is stored.
		}
		a.written, a.dirty = now, false
	}
	left := a.written.Add(writeEvery).Sub(now)
	if left > 0 {
		r.recent.Store(namespace, a)
	}
	return reconcile.Result{RequeueAfter: max(left, 0)}, nil
}

// held reads what a namespace's clusters run, on whichever hosts.
func (r *reconciler) held(ctx context.Context, namespace string, now time.Time) (map[accounting.Item]accounting.Amounts, error) {
	site, err := catalog.Load(ctx, r.kube)
	reservations := &catalogv1.GPUReservationList{}
	if err := errors.Join(err, r.kube.List(ctx, reservations)); err != nil {
		return nil, err
	}
	r.mu.Lock()
	scopes := slices.Clone(r.scopes)
	r.mu.Unlock()

	byHost := map[*host.Host][]node{}
	for _, s := range scopes {
		options := []client.ListOption{client.InNamespace(namespace)}
		if s.ClusterScoped {
			options = nil
		}
		pools, err := s.NodePools.List(ctx, r.kube, options...)
		if err != nil {
			return nil, err
		}
		for _, pool := range pools {
			if pool.HostNamespace() != namespace || pool.Observation().LastSerial == 0 && pool.Parameters().DesiredReplicas() == 0 {
				continue
			}
			h, err := r.Hosts.Connect(ctx, pool)
			if err != nil {
				return nil, err
			}
			vms := &virtv1.VirtualMachineList{}
			if err := h.Client.List(ctx, vms, client.InNamespace(namespace), client.MatchingLabels{names.LabelNodePool: names.OnHost(pool)}, client.UnsafeDisableDeepCopy); err != nil {
				return nil, fmt.Errorf("cannot list the VMs of namespace %s: %w", namespace, err)
			}
			byHost[h] = append(byHost[h], running(pool, vms.Items)...)
		}
	}
	held := map[accounting.Item]accounting.Amounts{}
	for _, nodes := range byHost {
		charge(held, nodes, func(model string) (int, bool) { return guarantee(site, reservations.Items, namespace, model, now) })
	}
	return held, nil
}
