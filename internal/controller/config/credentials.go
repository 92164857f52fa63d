package config

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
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
	secretOf := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, config client.Object) []reconcile.Request {
		if key, ok := kubeconfigOf(config); ok {
			return []reconcile.Request{{NamespacedName: key}}
		}
		return nil
	})
	return builder.ControllerManagedBy(mgr).
		Named("host-credentials").
		WithOptions(o.ControllerOptions()).
		Watches(&infra.ProviderConfig{}, secretOf).
		Watches(&infra.ClusterProviderConfig{}, secretOf).
		Watches(&clusterinfra.ProviderConfig{}, secretOf).
		Complete(credentials{mgr.GetClient()})
}

func kubeconfigOf(config runtime.Object) (client.ObjectKey, bool) {
	ref := config.(host.Config).HostKubeconfig()
	if ref == nil {
		return client.ObjectKey{}, false
	}
	return client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, true
}

type credentials struct{ kube client.Client }

func (c credentials) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	used, err := c.used(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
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

func (c credentials) used(ctx context.Context, secret client.ObjectKey) (bool, error) {
	used := false
	for _, list := range []client.ObjectList{&infra.ProviderConfigList{}, &infra.ClusterProviderConfigList{}, &clusterinfra.ProviderConfigList{}} {
		if err := c.kube.List(ctx, list); err != nil {
			return false, fmt.Errorf("cannot list provider configs: %w", err)
		}
		if err := meta.EachListItem(list, func(config runtime.Object) error {
			key, ok := kubeconfigOf(config)
			used = used || (ok && key == secret && config.(resource.UserCounter).GetUsers() > 0)
			return nil
		}); err != nil {
			return false, err
		}
	}
	return used, nil
}
