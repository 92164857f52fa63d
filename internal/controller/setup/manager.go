package setup

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/customresourcesgate"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// NewManager returns a manager for the cluster that Crossplane runs in, and
// the options for its controllers. Connections last until ctx ends.
//
// Its client reads Secrets and ConfigMaps live: a cache would hold every one
// in the cluster.
func NewManager(ctx context.Context, config *rest.Config, options manager.Options) (manager.Manager, Options, error) {
	options.Scheme = host.NewScheme()
	options.Client = client.Options{
		FieldOwner:      host.FieldOwner,
		FieldValidation: "Strict",
		Cache:           &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}},
	}
	options.Cache = cache.Options{
		DefaultTransform: host.Trim,
		ByObject: map[client.Object]cache.ByObject{
			&apiextensionsv1.CustomResourceDefinition{}: {Transform: customresourcesgate.TransformStripCRDSchema},
		},
	}
	mgr, err := manager.New(config, options)
	if err != nil {
		return nil, Options{}, fmt.Errorf("cannot make the controller manager: %w", err)
	}
	return mgr, Options{
		Log:       logging.NewLogrLogger(mgr.GetLogger()),
		Clock:     clock.RealClock{},
		Hosts:     host.NewPool(ctx, mgr.GetClient(), config),
		Tenants:   tenant.NewPool(ctx),
		Metrics:   managed.NewNopMetricRecorder(),
		Breakers:  NewBreakers(DefaultBreakerBurst),
		Namespace: "crossplane-system",
		Workers:   16,
		Resync:    10 * time.Minute,
	}, nil
}
