package scope

import (
	"context"
	"errors"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/names"
)

const (
	indexControlPlane = "controlPlane"
	indexHostName     = "hostName"
)

// Index prepares a cache for Under and ByHostLabel.
func (s Scope) Index(ctx context.Context, cache client.FieldIndexer) error {
	controlPlane := func(o client.Object) []string {
		return []string{ControlPlaneKey(o.(resource.Managed)).String()}
	}
	hostName := func(o client.Object) []string {
		return []string{o.(interface{ HostNamespace() string }).HostNamespace() + "/" + names.OnHost(o)}
	}
	return errors.Join(
		cache.IndexField(ctx, s.NodePools.New(), indexControlPlane, controlPlane),
		cache.IndexField(ctx, s.Addons.New(), indexControlPlane, controlPlane),
		cache.IndexField(ctx, s.ControlPlanes.New(), indexHostName, hostName),
		cache.IndexField(ctx, s.NodePools.New(), indexHostName, hostName),
	)
}

// Under lists, from the cache, the NodePools or Addons of a ControlPlane.
func (k Kind[T]) Under(ctx context.Context, cache client.Reader, controlPlane client.ObjectKey, options ...client.ListOption) ([]T, error) {
	return k.List(ctx, cache, append(options, client.MatchingFields{indexControlPlane: controlPlane.Namespace + "/" + controlPlane.Name})...)
}

// RequestsUnder asks for each NodePool or Addon of a ControlPlane to be reconciled.
func (k Kind[T]) RequestsUnder(ctx context.Context, cache client.Reader, controlPlane client.ObjectKey) []reconcile.Request {
	return k.Requests(ctx, cache, client.MatchingFields{indexControlPlane: controlPlane.Namespace + "/" + controlPlane.Name})
}

// ByHostLabel wakes the ControlPlane or NodePool whose name on the host a
// changed host object holds in the given label.
func (k Kind[T]) ByHostLabel(cache client.Reader, label string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		return k.Requests(ctx, cache, client.MatchingFields{indexHostName: o.GetNamespace() + "/" + o.GetLabels()[label]})
	})
}

// ByControlPlane wakes the NodePools or Addons of a changed ControlPlane.
func (k Kind[T]) ByControlPlane(cache client.Reader) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		return k.RequestsUnder(ctx, cache, client.ObjectKeyFromObject(o))
	})
}

// All wakes every resource of the kind, as a changed Catalog must.
func (k Kind[T]) All(cache client.Reader) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		return k.Requests(ctx, cache)
	})
}

// Requests asks for each matching resource to be reconciled.
func (k Kind[T]) Requests(ctx context.Context, cache client.Reader, options ...client.ListOption) []reconcile.Request {
	items, err := k.List(ctx, cache, append(options, client.UnsafeDisableDeepCopy)...)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot tell which resources to wake")
	}
	requests := make([]reconcile.Request, len(items))
	for i, item := range items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(item)
	}
	return requests
}

// ToControlPlane wakes the ControlPlane of a changed NodePool or Addon.
func ToControlPlane() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
		name := LinkOf(o.(resource.Managed)).ControlPlane
		if name == "" {
			return nil
		}
		return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: o.GetNamespace(), Name: name}}}
	})
}
