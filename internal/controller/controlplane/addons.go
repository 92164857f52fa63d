package controlplane

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/upgrade"
	"github.com/skerry-dev/skerry/internal/scope"
)

// hostsOf lists the names that an Addon asks its ControlPlane to route.
func hostsOf(addon scope.Addon) []string {
	return strings.FieldsFunc(addon.GetAnnotations()[infra.AnnotationRoutedHosts], func(r rune) bool { return r == ',' || r == ' ' })
}

// mayRoute is false for an Addon that is going, or that has not won its claim.
func mayRoute(addon scope.Addon) bool {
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
	return slices.DeleteFunc(addons, func(a scope.Addon) bool { return !mayRoute(a) }), nil
}

func (e *external) observeAddons(ctx context.Context, cp scope.ControlPlane, s *snapshot) error {
	if s.tcp == nil || catalog.Minor(s.record.version) >= catalog.Minor(s.spec.Version) {
		return nil
	}
	addons, err := e.addonsOf(ctx, client.ObjectKeyFromObject(cp))
	for _, a := range addons {
		// An Addon that waits for a first node has no pod left on the earlier line.
		seen := a.Observation()
		running := seen.State == infra.AddonReady || seen.State == infra.AddonWaiting && len(s.kubelets) == 0
		s.addons = append(s.addons, upgrade.Addon{Chart: a.GetLabels()[names.LabelChart], Installed: seen.Chart, Running: running})
	}
	return err
}

// routesChanged requeues the ControlPlane of an Addon whose routes changed. It
// may be of the other scope, so the handler's own queue is of no use.
func routesChanged(requeue *setup.Requeuer) handler.EventHandler {
	enqueue := func(object client.Object) {
		addon := object.(scope.Addon)
		if key := scope.ControlPlaneKey(addon); key.Name != "" && len(hostsOf(addon)) > 0 {
			requeue.Now(key)
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ setup.Queue) { enqueue(e.Object) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ setup.Queue) { enqueue(e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ setup.Queue) {
			was, is := e.ObjectOld.(scope.Addon), e.ObjectNew.(scope.Addon)
			if mayRoute(was) != mayRoute(is) || scope.ControlPlaneKey(was) != scope.ControlPlaneKey(is) || !slices.Equal(hostsOf(was), hostsOf(is)) {
				enqueue(was)
				enqueue(is)
			}
		},
	}
}
