package controlplane

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeevent "sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant/oidc"
	"github.com/skerry-dev/skerry/internal/tenant/poller"
)

// recheck is how soon a plan is looked at again after it was carried out, in
// case none of its writes causes an event.
const recheck = 2 * time.Second

// An external serves one reconcile of one ControlPlane.
type external struct {
	setup.Options
	scope   scope.Scope
	kube    client.Client
	polls   *poller.Poller
	events  event.Recorder
	requeue *setup.Requeuer
	// routeWatch starts when a Gateway is first used.
	routeWatch *lazySource

	// home is the cluster that Crossplane runs in, where kubeconfigs are
	// published. Unless the host is a separate one, the two are the same.
	host, home *host.Host

	// What Observe leaves for Create, Update and Delete.
	seen    *snapshot
	plan    *plan
	remains *remains
}

func (e *external) Observe(ctx context.Context, cp scope.ControlPlane) (managed.ExternalObservation, error) {
	var err error
	if meta.WasDeleted(cp) {
		e.remains, err = e.findRemains(ctx, cp)
		return managed.ExternalObservation{ResourceExists: err == nil && !e.remains.none()}, err
	}
	if e.seen, err = e.observe(ctx, cp); err != nil {
		return managed.ExternalObservation{}, err
	}
	if err := e.storeIdentity(ctx, cp, e.seen); err != nil {
		return managed.ExternalObservation{}, err
	}
	if e.plan, err = decide(e.seen); err != nil {
		return managed.ExternalObservation{}, err
	}
	report(cp, e.seen, e.plan)
	if !e.plan.requeue.IsZero() {
		e.requeue.After(client.ObjectKeyFromObject(cp), e.plan.requeue.Sub(e.seen.now))
	}

	observation := setup.Observation(cp, e.seen.tcp != nil, e.plan.idle())
	if e.plan.kubeconfig != nil {
		observation.ConnectionDetails = managed.ConnectionDetails{names.KubeconfigKey: e.plan.kubeconfig}
	}
	return observation, nil
}

func (e *external) Create(ctx context.Context, cp scope.ControlPlane) (managed.ExternalCreation, error) {
	_, err := e.Update(ctx, cp)
	return managed.ExternalCreation{}, err
}

func (e *external) Update(ctx context.Context, cp scope.ControlPlane) (_ managed.ExternalUpdate, err error) {
	defer func() {
		// After an error, the controller's back-off decides.
		if err == nil && !e.plan.inForce() {
			e.requeue.After(client.ObjectKeyFromObject(cp), recheck)
		}
	}()
	if planned := e.seen.claims; !planned.Recorded {
		verdict, err := claims.HostNames.Claim(ctx, e.host.Live, e.seen.owner(), slices.Concat(e.seen.asked, e.seen.draining)...)
		if err != nil || !slices.Equal(verdict.Granted, planned.Granted) {
			// Another cluster was faster, so the plan routes a name that is not ours.
			return managed.ExternalUpdate{}, err
		}
	}
	return managed.ExternalUpdate{}, errors.Join(
		e.createNamespace(ctx, cp),
		e.plan.onHost.execute(ctx, e.host.Live),
		e.plan.atHome.execute(ctx, e.home.Live),
		e.createKey(ctx),
		e.startFirstRestore(ctx, cp),
		e.bind(ctx, cp),
	)
}

// createNamespace is for a host that Skerry chose, where no admin could have known to make it.
func (e *external) createNamespace(ctx context.Context, cp scope.ControlPlane) error {
	if e.seen.tcp != nil || !e.host.Separate || cp.GetAnnotations()[names.AnnotationPlacedOn] == "" {
		return nil
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.seen.namespace}}
	err := e.host.Live.Get(ctx, client.ObjectKeyFromObject(namespace), namespace)
	if apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(e.host.Live.Create(ctx, namespace))
	}
	if err != nil {
		return fmt.Errorf("cannot create namespace %s on the host: %w", namespace.Name, err)
	}
	return nil
}

func (e *external) bind(ctx context.Context, cp scope.ControlPlane) error {
	if e.plan.bindings.None() {
		return nil
	}
	defer e.polls.Repeat(client.ObjectKeyFromObject(cp))
	if err := oidc.Apply(ctx, e.seen.tenant.Clientset, e.plan.bindings); err != nil {
		return fmt.Errorf("cannot bind the groups of controlPlane.oidc and of ClusterAccesses: %w", err)
	}
	return nil
}

func (e *external) Disconnect(context.Context) error { return nil }

// forget ends everything that talks to a tenant.
func (e *external) forget(key client.ObjectKey) {
	e.polls.Forget(key)
	e.Tenants.Forget(key)
}

// forgetOnDelete also covers a ControlPlane that is orphaned, for which Delete is never called.
func (e *external) forgetOnDelete() handler.EventHandler {
	return handler.Funcs{DeleteFunc: func(_ context.Context, gone runtimeevent.DeleteEvent, _ setup.Queue) {
		e.forget(client.ObjectKeyFromObject(gone.Object))
	}}
}
