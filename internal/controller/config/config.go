// Package config looks after provider configs: it counts their users, and keeps
// them and their credentials for as long as they have any.
package config

import (
	"errors"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Setup adds the controllers that count the users of a scope's provider configs.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	if s.ClusterScoped {
		return countUsers(mgr, o, clusterinfra.GroupVersion.WithKind("ProviderConfig"), &clusterinfra.ProviderConfig{}, &clusterinfra.ProviderConfigUsage{})
	}
	return errors.Join(
		countUsers(mgr, o, infra.GroupVersion.WithKind("ProviderConfig"), &infra.ProviderConfig{}, &infra.ProviderConfigUsage{}),
		countUsers(mgr, o, infra.GroupVersion.WithKind("ClusterProviderConfig"), &infra.ClusterProviderConfig{}, &infra.ProviderConfigUsage{}),
	)
}

func countUsers(mgr manager.Manager, o setup.Options, kind schema.GroupVersionKind, config, usage client.Object) error {
	name := strings.ToLower(kind.GroupKind().String())
	reconciler := providerconfig.NewReconciler(setup.Quiet(mgr),
		resource.ProviderConfigKinds{
			Config:    kind,
			Usage:     kind.GroupVersion().WithKind("ProviderConfigUsage"),
			UsageList: kind.GroupVersion().WithKind("ProviderConfigUsageList"),
		},
		providerconfig.WithLogger(o.Log.WithValues("controller", name)),
		providerconfig.WithRecorder(setup.NewRecorder(mgr, name)),
	)
	return builder.ControllerManagedBy(mgr).
		Named(name).
		WithOptions(o.ControllerOptions()).
		For(config).
		Watches(usage, &resource.EnqueueRequestForProviderConfig{Kind: kind.Kind}).
		Complete(reconciler)
}
