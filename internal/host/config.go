package host

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

const defaultConfig = "default"

// A Config is a provider config of any kind.
type Config interface {
	resource.ProviderConfig
	HostKubeconfig() *xpv2.SecretKeySelector
}

// KubeconfigsInUse returns the kubeconfigs of the provider configs that have users.
func KubeconfigsInUse(ctx context.Context, kube client.Reader) (inUse []xpv2.SecretKeySelector, err error) {
	for _, list := range []client.ObjectList{&infra.ProviderConfigList{}, &infra.ClusterProviderConfigList{}, &clusterinfra.ProviderConfigList{}} {
		if err := kube.List(ctx, list); err != nil {
			return nil, fmt.Errorf("cannot list provider configs: %w", err)
		}
		if err := apimeta.EachListItem(list, func(item runtime.Object) error {
			if config := item.(Config); config.GetUsers() > 0 && config.HostKubeconfig() != nil {
				inUse = append(inUse, *config.HostKubeconfig())
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return inUse, nil
}

// useConfig finds a resource's provider config, records the use, and returns
// the kubeconfig that it selects: nil for the provider's own identity. With onlyOwn,
// a config of a separate host is not used.
func useConfig(ctx context.Context, kube client.Client, managed resource.Managed, onlyOwn bool) (*xpv2.SecretKeySelector, error) {
	config, err := configOf(managed)
	if err != nil {
		return nil, err
	}
	key := client.ObjectKeyFromObject(config)
	err = kube.Get(ctx, key, config)
	if apierrors.IsNotFound(err) && key == (client.ObjectKey{Name: defaultConfig}) {
		return nil, nil // A first install needs no config.
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the provider config that providerConfigRef names: %w", err)
	}
	if onlyOwn && config.HostKubeconfig() != nil {
		return nil, nil
	}

	// A namespace that is being deleted admits no new usage.
	if !meta.WasDeleted(managed) {
		if err := trackUsage(ctx, kube, managed); err != nil {
			return nil, fmt.Errorf("cannot record the use of provider config %q: %w", key.Name, err)
		}
	}
	return config.HostKubeconfig(), nil
}

// configOf returns an empty config that has only the name to read it by.
func configOf(managed resource.Managed) (Config, error) {
	var config Config
	name := defaultConfig
	switch m := managed.(type) {
	case resource.LegacyManaged:
		config = &clusterinfra.ProviderConfig{}
		if ref := m.GetProviderConfigReference(); ref != nil {
			name = ref.Name
		}
	case resource.ModernManaged:
		config = &infra.ClusterProviderConfig{}
		if ref := m.GetProviderConfigReference(); ref != nil {
			name = ref.Name
			switch ref.Kind {
			case "ClusterProviderConfig":
			case "ProviderConfig":
				config = &infra.ProviderConfig{}
				config.SetNamespace(m.GetNamespace())
			default:
				return nil, fmt.Errorf("providerConfigRef.kind is %q: use ClusterProviderConfig or ProviderConfig", ref.Kind)
			}
		}
	default:
		return nil, fmt.Errorf("%T has no provider config", managed)
	}
	config.SetName(name)
	return config, nil
}

func trackUsage(ctx context.Context, kube client.Client, managed resource.Managed) error {
	// The usage's owner reference needs the kind, which a typed write clears.
	kind, err := kube.GroupVersionKindFor(managed)
	if err != nil {
		return err
	}
	managed.GetObjectKind().SetGroupVersionKind(kind)

	if legacy, ok := managed.(resource.LegacyManaged); ok {
		return resource.NewLegacyProviderConfigUsageTracker(kube, &clusterinfra.ProviderConfigUsage{}).Track(ctx, legacy)
	}
	return resource.NewProviderConfigUsageTracker(kube, &infra.ProviderConfigUsage{}).Track(ctx, managed.(resource.ModernManaged))
}
