// Package controlplane reconciles ControlPlanes: a Kamaji TenantControlPlane,
// the routes to it, and the helpers and policy that its cluster needs on the host.
//
// Observe gathers a snapshot, a pure function turns it into a plan, and Update
// carries the plan out. Whatever has to be asked of the tenant is asked in the
// background, so that a slow tenant holds up no other.
package controlplane

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
	"github.com/skerry-dev/skerry/internal/tenant/poller"
)

// Setup returns the ControlPlane controller. It polls each tenant at the given interval.
func Setup(pollInterval time.Duration) setup.Controller {
	requeue := &setup.Requeuer{}
	return func(mgr manager.Manager, o setup.Options, s scope.Scope) error {
		kube := mgr.GetClient()
		shared := external{
			Options: o, scope: s, kube: kube, requeue: requeue, routeWatch: &lazySource{},
			polls:  poller.New(pollInterval),
			events: setup.NewRecorder(mgr, "controlplane-"+s.Name),
		}
		connect := func(ctx context.Context, cp scope.ControlPlane) (managed.TypedExternalClient[scope.ControlPlane], error) {
			e := shared
			var err error
			if e.host, err = o.Hosts.Connect(ctx, cp); err != nil {
				return nil, err
			}
			e.home, err = o.Hosts.Own()
			return &e, err
		}
		b, reconciler := setup.Managed(mgr, o, s, s.ControlPlanes, requeue, managed.TypedExternalConnectorFn[scope.ControlPlane](connect), significant)

		owner := s.ControlPlanes.ByHostLabel(kube, names.LabelControlPlane)
		for _, kind := range []client.Object{&kamaji.TenantControlPlane{}, &corev1.Secret{}} {
			b.WatchesRawSource(o.Hosts.Watch(host.Owned, kind, owner, isPart))
		}
		for _, kind := range partKinds {
			b.WatchesRawSource(o.Hosts.Watch(host.Owned, kind.object.DeepCopyObject().(client.Object), owner, isPart))
		}
		for _, kind := range gatewayRouteKinds {
			shared.routeWatch.sources = append(shared.routeWatch.sources, o.Hosts.Watch(host.Owned, kind.object.DeepCopyObject().(client.Object), owner, isPart))
		}
		if !s.ClusterScoped {
			for _, kind := range []client.Object{&v1alpha1.ClusterAccess{}, &v1alpha1.ClusterBackup{}, &v1alpha1.ClusterRestore{}} {
				b.Watches(kind, referredTo(kube))
			}
		}
		return b.
			WatchesRawSource(shared.routeWatch).
			WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, owner, cameOrWent)).
			WatchesRawSource(o.Hosts.Watch(host.Shared, &virtv1.VirtualMachineInstance{}, owner, addressChanged)).
			WatchesRawSource(o.Hosts.Watch(host.Owned, &corev1.ConfigMap{}, claimants(kube, s), isHostNameClaims)).
			WatchesRawSource(o.Tenants.Watch(s, tenant.Nodes, routers(kube, s))).
			WatchesRawSource(shared.polls).
			Watches(s.ControlPlanes.New(), shared.forgetOnDelete()).
			Watches(s.NodePools.New(), scope.ToControlPlane(), builder.WithPredicates(cameOrWent)).
			Watches(s.Addons.New(), routesChanged(requeue)).
			Watches(&catalogv1.Catalog{}, s.ControlPlanes.All(kube), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Complete(reconciler)
	}
}

var (
	isPart = predicate.NewPredicateFuncs(func(o client.Object) bool {
		return o.GetLabels()[labelPart] != "" || o.GetLabels()[kamaji.LabelComponent] == kamaji.ComponentEncryption
	})
	cameOrWent = predicate.Funcs{UpdateFunc: func(event.UpdateEvent) bool { return false }}

	isHostNameClaims = predicate.NewPredicateFuncs(func(o client.Object) bool {
		return o.GetNamespace() == claims.Namespace && o.GetName() == claims.HostNames.Name
	})
	addressChanged = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return addressOf(e.ObjectOld.(*virtv1.VirtualMachineInstance)) != addressOf(e.ObjectNew.(*virtv1.VirtualMachineInstance))
	}}
)

// claimants wakes the ControlPlanes that wait for a host name.
func claimants(cache client.Reader, s scope.Scope) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		// If the cache cannot be read, the next resync makes up for it.
		all, _ := s.ControlPlanes.List(ctx, cache, client.UnsafeDisableDeepCopy)
		var requests []reconcile.Request
		for _, cp := range all {
			if cp.GetCondition(infra.TypeHostsOwned).Status != corev1.ConditionTrue {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(cp)})
			}
		}
		return requests
	})
}

// routers lets a tenant's Nodes wake only a ControlPlane that routes traffic to them.
func routers(cache client.Reader, s scope.Scope) func(context.Context, client.ObjectKey) []reconcile.Request {
	return func(ctx context.Context, key client.ObjectKey) []reconcile.Request {
		cp, err := s.ControlPlanes.Get(ctx, cache, key)
		if err != nil || len(cp.Observation().RoutedHosts) == 0 {
			return nil
		}
		return []reconcile.Request{{NamespacedName: key}}
	}
}
