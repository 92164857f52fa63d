// Package setup holds what the provider's controllers have in common.
package setup

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// A Controller adds one controller, for one scope, to the manager.
type Controller func(manager.Manager, Options, scope.Scope) error

// Options are what every controller is given.
type Options struct {
	Log      logging.Logger
	Clock    clock.PassiveClock
	Hosts    *host.Pool
	Tenants  *tenant.Pool
	Metrics  managed.MetricRecorder
	Breakers *Breakers

	// Namespace holds the provider's own records.
	Namespace string
	// Workers is how many resources of a kind are reconciled at once.
	Workers int
	// Resync is how often a resource is reconciled when no event triggers it.
	Resync time.Duration
	// CatchUp has settled resources wait for the autoscaler after a start.
	CatchUp bool
}

// ControllerOptions retries sooner than Crossplane's default, since most
// errors here are conflicts and APIs that are about to come up.
func (o Options) ControllerOptions() controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: o.Workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second),
	}
}

// Managed prepares the controller of a managed kind, and connects requeue to it.
// The caller adds its watches to the builder, and completes it with the reconciler.
func Managed[T resource.Managed](
	mgr manager.Manager, o Options, s scope.Scope, kind scope.Kind[T], requeue *Requeuer,
	connector managed.TypedExternalConnector[T], significant Significant[T], extra ...managed.ReconcilerOption,
) (*builder.Builder, reconcile.Reconciler) {
	name := strings.ToLower(kind.GVK.Kind) + "-" + s.Name
	kube := mgr.GetClient()
	options := append([]managed.ReconcilerOption{
		managed.WithTypedExternalConnector(connector),
		managed.WithLogger(o.Log.WithValues("controller", name)),
		managed.WithRecorder(NewRecorder(mgr, name)),
		managed.WithMetricRecorder(o.Metrics),
		managed.WithManagementPolicies(),
		managed.WithPollInterval(o.Resync),
		managed.WithPollJitterHook(o.Resync / 10),
		// Host names are derived, so a crash during Create leaves nothing unknown.
		managed.WithDeterministicExternalName(true),
		managed.WithCreationGracePeriod(0),
		managed.WithInitializers(nameOnHost(kube)),
		managed.WithFinalizer(statusKeepingFinalizer{resource.NewAPIFinalizer(kube, managed.FinalizerName)}),
		managed.WithReferenceResolver(managed.ReferenceResolverFn(func(ctx context.Context, m resource.Managed) error {
			return s.ResolveLink(ctx, kube, m)
		})),
	}, extra...)

	reconciler := managed.NewReconciler(paced(mgr, newPacer(o.Clock, o.Breakers, significant), requeue), resource.ManagedKind(kind.GVK), options...)
	limiter := o.LimitPerTenant(reconciler, requeue, func(ctx context.Context, request reconcile.Request) client.ObjectKey {
		if m, err := kind.Get(ctx, kube, request.NamespacedName); err == nil && scope.LinkOf(m) != nil {
			return scope.ControlPlaneKey(m)
		}
		return request.NamespacedName
	})
	return builder.ControllerManagedBy(mgr).
		Named(name).
		WithOptions(o.ControllerOptions()).
		For(kind.New(), builder.WithPredicates(resource.DesiredStateChanged())).
		WatchesRawSource(requeue.Source(s)), urgentFirst(o, kube, kind, limiter)
}

// nameOnHost stores the derived host name as the external name.
func nameOnHost(kube client.Client) managed.InitializerFn {
	return func(ctx context.Context, m resource.Managed) error {
		if meta.GetExternalName(m) != "" {
			return nil
		}
		meta.SetExternalName(m, names.OnHost(m))
		if err := kube.Update(ctx, m); err != nil {
			return fmt.Errorf("cannot store the external name: %w", err)
		}
		return nil
	}
}

// NewRecorder returns a recorder of events in the provider's own cluster.
func NewRecorder(mgr manager.Manager, name string) event.Recorder {
	return event.NewAPIRecorder(mgr.GetEventRecorderFor(name))
}
