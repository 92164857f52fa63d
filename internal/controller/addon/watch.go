package addon

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

const (
	// indexInput lists the host's Secrets and ConfigMaps that an Addon reads.
	indexInput = "input"
	// trustInput stands in that index for those of the trust bundle.
	trustInput = "trust"
)

func (c *Controller) watch(mgr manager.Manager, b *builder.Builder, s scope.Scope) error {
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), s.Addons.New(), indexInput, inputsOf); err != nil {
		return fmt.Errorf("cannot index the Addons' inputs: %w", err)
	}
	b.Watches(s.Addons.New(), handler.EnqueueRequestsFromMapFunc(c.wakeRelated), changed(addonFacts))
	b.Watches(s.ControlPlanes.New(), handler.EnqueueRequestsFromMapFunc(c.wakeTenants), changed(controlPlaneFacts))
	b.Watches(&catalogv1.Catalog{}, s.Addons.All(c.kube))
	b.WatchesMetadata(&corev1.Secret{}, c.readers(s, "Secret"))
	b.WatchesMetadata(&corev1.ConfigMap{}, c.readers(s, "ConfigMap"))
	b.WatchesRawSource(c.Tenants.Watch(s, tenant.Nodes, c.unready(s)))
	return nil
}

// changed passes an update only when it changes what facts returns.
func changed[T comparable](facts func(client.Object) T) builder.Predicates {
	return builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return facts(e.ObjectOld) != facts(e.ObjectNew)
	}})
}

// addonFacts is what matters of an Addon to the others on its target.
func addonFacts(o client.Object) [3]any {
	a := o.(scope.Addon)
	return [3]any{a.GetGeneration(), isReady(a), a.Observation().State == infra.AddonConflict}
}

// controlPlaneFacts is what matters of a ControlPlane to its Addons.
func controlPlaneFacts(o client.Object) [7]any {
	seen := o.(scope.ControlPlane).Observation()
	return [7]any{meta.WasDeleted(o), seen.Serving, seen.Power, seen.Version, seen.Endpoint, seen.InternalEndpoint, seen.CredentialsRevision}
}

// wakeRelated wakes the Addons that wait for a changed one, or share with it.
func (c *Controller) wakeRelated(ctx context.Context, o client.Object) []reconcile.Request {
	a := o.(scope.Addon)
	c.wakeOn(ctx, addressOf(a), func(peer scope.Addon) bool {
		if peer.GetUID() == a.GetUID() {
			// A reconcile that read the cache before this change may have written nothing.
			return !isReady(a)
		}
		rival := a.Parameters().Claim != nil && peer.Observation().State == infra.AddonConflict
		return rival || sameRelease(a, peer) || dependsOn(peer, a) || (meta.WasDeleted(peer) && dependsOn(a, peer))
	})
	return nil
}

func (c *Controller) wakeTenants(ctx context.Context, controlPlane client.Object) []reconcile.Request {
	c.wakeOn(ctx, address{kind: toControlPlane, key: client.ObjectKeyFromObject(controlPlane)}, func(scope.Addon) bool { return true })
	return nil
}

// wakeOn goes through the Requeuer, not through a handler's result, to reach both scopes.
func (c *Controller) wakeOn(ctx context.Context, target address, chosen func(scope.Addon) bool) {
	c.requeue.Now(c.keysOn(ctx, target, chosen)...)
}

func (c *Controller) keysOn(ctx context.Context, target address, chosen func(scope.Addon) bool) []client.ObjectKey {
	addons, err := c.addonsOn(ctx, target)
	if err != nil {
		c.Log.Info("Cannot tell which Addons to wake", "error", err)
	}
	return keysOf(slices.DeleteFunc(addons, func(a scope.Addon) bool { return !chosen(a) }))
}

func keysOf(addons []scope.Addon) []client.ObjectKey {
	keys := make([]client.ObjectKey, len(addons))
	for i, a := range addons {
		keys[i] = client.ObjectKeyFromObject(a)
	}
	return keys
}

// unready picks whom a change of a tenant's Nodes concerns. Ready Addons sleep
// through it, since Nodes report all the time.
func (c *Controller) unready(s scope.Scope) func(context.Context, client.ObjectKey) []reconcile.Request {
	return func(ctx context.Context, controlPlane client.ObjectKey) []reconcile.Request {
		var requests []reconcile.Request
		for _, key := range c.keysOn(ctx, address{kind: toControlPlane, key: controlPlane}, func(a scope.Addon) bool {
			return !isReady(a)
		}) {
			if s.ClusterScoped == (key.Namespace == "") {
				requests = append(requests, reconcile.Request{NamespacedName: key})
			} else {
				c.requeue.Now(key)
			}
		}
		return requests
	}
}

// readers wakes the Addons that read a changed Secret or ConfigMap.
func (c *Controller) readers(s scope.Scope, kind string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		requests := s.Addons.Requests(ctx, c.kube, client.MatchingFields{indexInput: inputKey(kind, o.GetNamespace(), o.GetName())})
		if kind != "ConfigMap" {
			return requests
		}
		trusting := s.Addons.Requests(ctx, c.kube, client.MatchingFields{indexInput: trustInput})
		if len(trusting) == 0 {
			return requests
		}
		if site, err := catalog.Load(ctx, c.kube); err != nil || site.TrustBundle.Namespace == o.GetNamespace() {
			return append(requests, trusting...)
		}
		return requests
	})
}

func inputKey(kind, namespace, name string) string { return kind + "/" + namespace + "/" + name }

func inputsOf(o client.Object) []string {
	a := o.(scope.Addon)
	p := a.Parameters()
	var keys []string
	for _, name := range inputs.HostSecrets(p) {
		keys = append(keys, inputKey("Secret", a.HostNamespace(), name))
	}
	for _, copied := range p.ConfigMaps {
		keys = append(keys, inputKey("ConfigMap", a.HostNamespace(), copied.Name))
	}
	if p.TrustBundle != nil {
		keys = append(keys, trustInput)
	}
	return keys
}
