// Package host connects to the clusters that run Kamaji and KubeVirt.
package host

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/skerry-dev/skerry/internal/names"
)

// FieldOwner is the name under which the provider writes.
const FieldOwner = "provider-skerry"

// A Host is a connection to one host.
type Host struct {
	// Client writes with strict field validation. It reads from a cache of the
	// objects that carry names.LabelManagedBy, and sees no others.
	Client client.Client
	// Live is the same without the cache.
	Live client.Client
	// Shared caches every object of the kinds that are read from it: host
	// Nodes, quotas and the like. Never read Secrets or Pods through it.
	Shared client.Reader
	// Config is for clients of other libraries.
	Config *rest.Config
	// Separate is true when the provider runs in another cluster.
	Separate bool

	server  rest.Interface
	id      atomic.Pointer[string]
	caches  map[Cache]cache.Cache
	running context.Context
	stop    context.CancelFunc
}

// Cache chooses between a host's caches.
type Cache int

const (
	// Owned holds what Skerry made.
	Owned Cache = iota
	// Shared holds everything of a kind.
	Shared
)

// open starts a host's caches, which run until ctx ends or the host is stopped.
func open(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) (*Host, error) {
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	mapper, err := apiutil.NewDynamicRESTMapper(config, httpClient)
	if err != nil {
		return nil, err
	}

	cacheOptions := cache.Options{HTTPClient: httpClient, Scheme: scheme, Mapper: mapper, DefaultTransform: Trim}
	shared, sharedErr := cache.New(config, cacheOptions)
	cacheOptions.DefaultLabelSelector = labels.SelectorFromSet(labels.Set{names.LabelManagedBy: names.ManagedBy})
	owned, ownedErr := cache.New(config, cacheOptions)

	clientOptions := client.Options{HTTPClient: httpClient, Scheme: scheme, Mapper: mapper}
	live, liveErr := client.New(config, clientOptions)
	clientOptions.Cache = &client.CacheOptions{Reader: ownedReader{owned, shared}, Unstructured: true}
	cached, cachedErr := client.New(config, clientOptions)
	server, serverErr := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err := errors.Join(sharedErr, ownedErr, liveErr, cachedErr, serverErr); err != nil {
		return nil, fmt.Errorf("cannot make the host's clients: %w", err)
	}

	h := &Host{
		Client: strict(cached), Live: strict(live), Shared: shared, Config: config, server: server.RESTClient(),
		caches: map[Cache]cache.Cache{Owned: owned, Shared: shared},
	}
	h.running, h.stop = context.WithCancel(ctx)
	for _, c := range h.caches {
		go func() {
			if err := c.Start(h.running); err != nil {
				log.FromContext(ctx).Error(err, "A host's cache stopped")
			}
		}()
		// With no informer yet, this only waits for the start.
		c.WaitForCacheSync(h.running)
	}
	return h, nil
}

// ownedReader lists instances from the shared cache. That has to hold all of them to
// count GPUs, and callers select Skerry's by their labels anyway.
type ownedReader struct {
	client.Reader
	shared client.Reader
}

func (r ownedReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if _, instances := list.(*virtv1.VirtualMachineInstanceList); instances {
		return r.shared.List(ctx, list, options...)
	}
	return r.Reader.List(ctx, list, options...)
}

func strict(c client.Client) client.Client {
	return client.WithFieldOwner(client.WithFieldValidation(c, "Strict"), FieldOwner)
}

// Ping asks the host's API for a sign of life.
func (h *Host) Ping(ctx context.Context) error {
	return h.server.Get().AbsPath("/version").Do(ctx).Error()
}
