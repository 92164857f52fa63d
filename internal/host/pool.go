package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/skerry-dev/skerry/internal/kubeconfig"
)

// idleTimeout is how long a separate host stays connected after its last use.
// It outlasts a reconcile, and lets the GPU sweeper clean up after the last cluster.
const idleTimeout = 2 * time.Minute

// A Pool keeps one connection to each host in use, and feeds every host's
// events to the controllers.
type Pool struct {
	running     context.Context // Connections outlive the reconcile that opens them.
	kube        client.Client
	own         *rest.Config
	idleTimeout time.Duration

	mu      sync.Mutex
	hosts   map[xpv2.SecretKeySelector]*connection // The zero key is the provider's own cluster.
	watches []func(*Host) error
}

type connection struct {
	*Host
	credentials [sha256.Size]byte
	lastUsed    time.Time
}

// NewPool returns a pool whose connections end with ctx at the latest. The client and
// config are those of the cluster that the provider runs in.
func NewPool(ctx context.Context, kube client.Client, own *rest.Config) *Pool {
	return &Pool{running: ctx, kube: kube, own: own, idleTimeout: idleTimeout, hosts: map[xpv2.SecretKeySelector]*connection{}}
}

// Connect returns the host that a managed resource's provider config names, unless
// its cluster was made on another.
func (p *Pool) Connect(ctx context.Context, managed resource.Managed) (*Host, error) {
	pinned, err := pinnedHost(ctx, p.kube, managed)
	if err != nil {
		return nil, fmt.Errorf("cannot read the ControlPlane: %w", err)
	}
	h, err := p.connect(ctx, managed, pinned == ownID)
	if err != nil || pinned == "" {
		return h, err
	}
	if id, err := h.ID(ctx); err != nil || id == pinned {
		return h, err
	}
	return nil, fmt.Errorf("the provider config leads to another host than the cluster was made on: point it back, "+
		"or remove the ControlPlane's annotation %s if that host is gone for good", AnnotationHost)
}

func (p *Pool) connect(ctx context.Context, managed resource.Managed, onlyOwn bool) (*Host, error) {
	ref, err := useConfig(ctx, p.kube, managed, onlyOwn)
	if err != nil {
		return nil, err
	}
	return p.Open(ctx, ref)
}

// Open returns the host of a provider config's kubeconfig, or for nil the provider's own.
func (p *Pool) Open(ctx context.Context, ref *xpv2.SecretKeySelector) (*Host, error) {
	if ref == nil {
		return p.Own()
	}

	secret := &corev1.Secret{}
	if err := p.kube.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, secret); err != nil {
		return nil, fmt.Errorf("cannot read the host's kubeconfig: %w", err)
	}
	data, ok := secret.Data[ref.Key]
	if !ok {
		return nil, fmt.Errorf("the Secret %s/%s has no key %q: fix the provider config's secretRef.key", ref.Namespace, ref.Name, ref.Key)
	}
	config, err := kubeconfig.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("cannot use key %q of Secret %s/%s: %w", ref.Key, ref.Namespace, ref.Name, err)
	}
	config.QPS, config.Burst = p.own.QPS, p.own.Burst
	return p.connection(*ref, sha256.Sum256(data), config)
}

// Own returns the cluster that the provider runs in.
func (p *Pool) Own() (*Host, error) {
	return p.connection(xpv2.SecretKeySelector{}, [sha256.Size]byte{}, p.own)
}

// Connected returns every host with an open connection.
func (p *Pool) Connected() []*Host {
	p.mu.Lock()
	defer p.mu.Unlock()
	hosts := make([]*Host, 0, len(p.hosts))
	for _, known := range p.hosts {
		hosts = append(hosts, known.Host)
	}
	return hosts
}

func (p *Pool) connection(key xpv2.SecretKeySelector, credentials [sha256.Size]byte, config *rest.Config) (*Host, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known, ok := p.hosts[key]; ok {
		if known.credentials == credentials {
			known.lastUsed = time.Now()
			return known.Host, nil
		}
		known.stop()
		delete(p.hosts, key)
	}

	h, err := open(p.running, config, p.kube.Scheme())
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the host: %w", err)
	}
	h.Separate = key != xpv2.SecretKeySelector{}
	for _, watch := range p.watches {
		if err := watch(h); err != nil {
			h.stop()
			return nil, err
		}
	}
	c := &connection{h, credentials, time.Now()}
	p.hosts[key] = c
	if h.Separate {
		go wait.Until(func() { p.closeIfUnused(key, c) }, p.idleTimeout, h.running.Done())
	}
	return h, nil
}

// closeIfUnused keeps an idle connection whose provider config still has
// users, because their controllers rely on its watches.
func (p *Pool) closeIfUnused(key xpv2.SecretKeySelector, c *connection) {
	inUse, err := KubeconfigsInUse(c.running, p.kube)
	if err != nil {
		log.FromContext(c.running).Error(err, "Cannot tell whether a host is still in use")
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts[key] == c && !slices.Contains(inUse, key) && time.Since(c.lastUsed) >= p.idleTimeout {
		c.stop()
		delete(p.hosts, key)
	}
}

// Watch is a source of a kind's events from every host, present and future.
// It waits for a kind that a host does not serve yet.
func (p *Pool) Watch(in Cache, kind client.Object, events handler.EventHandler, filters ...predicate.Predicate) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		watch := func(h *Host) error {
			return source.Kind(h.caches[in], kind, events, filters...).Start(h.running, queue)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.watches = append(p.watches, watch)
		for _, known := range p.hosts {
			if err := watch(known.Host); err != nil {
				return err
			}
		}
		return nil
	})
}
