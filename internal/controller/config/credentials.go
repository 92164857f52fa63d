package config

import (
	"context"
	"fmt"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
)

// InUse is the finalizer of a host's kubeconfig that some
// managed resource still needs in order to clean up after itself.
const InUse = "skerry.dev/host-credentials"

// SetupCredentials adds the controller that keeps host credentials while they are in use.
func SetupCredentials(mgr manager.Manager, o setup.Options) error {
	toSecret := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, config client.Object) []reconcile.Request {
		if ref := config.(host.Config).HostKubeconfig(); ref != nil {
			return []reconcile.Request{{NamespacedName: secretOf(*ref)}}
		}
		return nil
	})
	return builder.ControllerManagedBy(mgr).
		Named("host-credentials").
		WithOptions(o.ControllerOptions()).
		Watches(&infra.ProviderConfig{}, toSecret).
		Watches(&infra.ClusterProviderConfig{}, toSecret).
		Watches(&clusterinfra.ProviderConfig{}, toSecret).
		Complete(credentials{mgr.GetClient()})
}

func secretOf(ref xpv2.SecretKeySelector) client.ObjectKey {
	return client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}
}

type credentials struct{ kube client.Client }

func (c credentials) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	inUse, err := host.KubeconfigsInUse(ctx, c.kube)
	if err != nil {
		return reconcile.Result{}, err
	}
	used := slices.ContainsFunc(inUse, func(ref xpv2.SecretKeySelector) bool { return secretOf(ref) == request.NamespacedName })
	secret := &corev1.Secret{}
	if err := c.kube.Get(ctx, request.NamespacedName, secret); err != nil {
		if used {
			return reconcile.Result{}, fmt.Errorf("cannot read a host's kubeconfig: %w", err)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	var changed bool
	if used {
		changed = secret.DeletionTimestamp == nil && controllerutil.AddFinalizer(secret, InUse)
	} else {
		changed = controllerutil.RemoveFinalizer(secret, InUse)
	}
	if !changed {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, c.kube.Update(ctx, secret)
}
