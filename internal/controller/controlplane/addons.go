package controlplane

import (
	"context"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/scope"
)

// hostsOf lists the names that an Addon asks its ControlPlane to route.
func hostsOf(addon scope.Addon) []string {
	return strings.FieldsFunc(addon.GetAnnotations()[infra.AnnotationRoutedHosts], func(r rune) bool { return r == ',' || r == ' ' })
}

// hasSay is false for an Addon that is going, or that has not won its claim.
func hasSay(addon scope.Addon) bool {
	state := addon.Observation().State
	return addon.GetDeletionTimestamp() == nil && (addon.Parameters().Claim == nil || (state != "" && state != infra.AddonConflict))
}

// addonsOf returns the Addons that may ask a ControlPlane for routes. They are the cache's own.
func (e *external) addonsOf(ctx context.Context, key client.ObjectKey) ([]scope.Addon, error) {
	addons, err := e.scope.Addons.Under(ctx, e.kube, key, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	if !e.scope.ClusterScoped {
		// An admin's Addon may target a team's cluster. Its kind may be inactive, and so has no index.
		admins, err := scope.Cluster.Addons.List(ctx, e.kube, client.UnsafeDisableDeepCopy)
		if err != nil && !meta.IsNoMatchError(err) {
			return nil, err
		}
		addons = append(addons, slices.DeleteFunc(admins, func(a scope.Addon) bool { return scope.ControlPlaneKey(a) != key })...)
	}
	return slices.DeleteFunc(addons, func(a scope.Addon) bool { return !hasSay(a) }), nil
}

// A relay takes the events of either scope's Addons to the controller of their ControlPlane's scope.
type relay struct {
	// queues holds each controller's queue, by whether it is cluster-scoped.
	queues sync.Map
}

func (r *relay) into(s scope.Scope) source.Source {
	return source.Func(func(_ context.Context, queue setup.Queue) error {
		r.queues.Store(s.ClusterScoped, queue)
		return nil
	})
}

func (r *relay) handler() handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ setup.Queue) { r.wake(e.Object) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ setup.Queue) { r.wake(e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ setup.Queue) {
			was, is := e.ObjectOld.(scope.Addon), e.ObjectNew.(scope.Addon)
			if hasSay(was) != hasSay(is) || scope.ControlPlaneKey(was) != scope.ControlPlaneKey(is) || !slices.Equal(hostsOf(was), hostsOf(is)) {
				r.wake(was)
				r.wake(is)
			}
		},
	}
}

// wake passes over a controller that has yet to start, since it will look at everything.
func (r *relay) wake(object client.Object) {
	addon := object.(scope.Addon)
	key := scope.ControlPlaneKey(addon)
	if queue, started := r.queues.Load(key.Namespace == ""); started && key.Name != "" && len(hostsOf(addon)) > 0 {
		queue.(setup.Queue).Add(reconcile.Request{NamespacedName: key})
	}
}
