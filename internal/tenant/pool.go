package tenant

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/kubeconfig"
	"github.com/skerry-dev/skerry/internal/scope"
)

// CredentialsKey is the key of Kamaji's admin kubeconfig that needs no role
// binding, and so works from the API's first moment.
const CredentialsKey = "super-admin.conf"

// A Subject is what a controller may be woken for. An API that comes or goes
// is a change of both.
type Subject int

// The subjects.
const (
	Nodes Subject = iota
	UnscheduledPods
)

// A Pool keeps one connection to each tenant.
type Pool struct {
	running context.Context

	mu          sync.Mutex
	connections map[client.ObjectKey]connection
	lastOpened  time.Time
	listeners   []func(Subject, client.ObjectKey)
}

type connection struct {
	*Cluster
	identity identity
}

// identity is everything that makes a connection stale when it changes.
type identity struct {
	uid         types.UID
	server      string
	credentials string
}

// NewPool returns a pool whose connections last until ctx ends.
func NewPool(ctx context.Context) *Pool {
	return &Pool{running: ctx, connections: map[client.ObjectKey]connection{}}
}

// Connect returns the connection to a ControlPlane's tenant. Only a new one
// waits, briefly, for the tenant's first answer: otherwise every cluster would
// look unreachable for a moment whenever the provider starts.
//
// A team may be able to edit Kamaji's Secret, so only certificates are taken
// from it. The address comes from the ControlPlane's status.
func (p *Pool) Connect(ctx context.Context, h *host.Host, controlPlane scope.ControlPlane) (*Cluster, error) {
	if controlPlane.Observation().Lost != "" {
		return nil, fmt.Errorf("%w: the cluster is lost", ErrUnavailable)
	}
	return p.ConnectEvenIfLost(ctx, h, controlPlane)
}

// ConnectEvenIfLost is Connect for the controller that finds out whether the cluster is back.
func (p *Pool) ConnectEvenIfLost(ctx context.Context, h *host.Host, controlPlane scope.ControlPlane) (*Cluster, error) {
	cluster, err := p.connection(ctx, h, controlPlane)
	if err == nil {
		select {
		case <-cluster.tried:
		case <-ctx.Done():
		}
	}
	return cluster, err
}

func (p *Pool) connection(ctx context.Context, h *host.Host, controlPlane scope.ControlPlane) (*Cluster, error) {
	key, observed := client.ObjectKeyFromObject(controlPlane), controlPlane.Observation()
	if observed.InternalEndpoint == "" || observed.CredentialsSecret == "" {
		return nil, fmt.Errorf("%w: its control plane has not started", ErrUnavailable)
	}
	want := identity{uid: controlPlane.GetUID(), server: "https://" + observed.InternalEndpoint, credentials: observed.CredentialsRevision}
	if h.Separate {
		want.server = observed.Endpoint
	}
	if known := p.lookUp(key, want); known != nil {
		return known, nil
	}

	if !observed.Serving {
		// A connection that is opened early would be backing off when the API comes up.
		return nil, fmt.Errorf("%w: it has no ready pod", ErrUnavailable)
	}
	secret := &corev1.Secret{}
	if err := h.Live.Get(ctx, client.ObjectKey{Namespace: controlPlane.HostNamespace(), Name: observed.CredentialsSecret}, secret); err != nil {
		return nil, fmt.Errorf("%w: cannot read Secret %s: %s", ErrUnavailable, observed.CredentialsSecret, err.Error())
	}
	stored, err := kubeconfig.Parse(secret.Data[CredentialsKey])
	if err != nil {
		return nil, fmt.Errorf("%w: cannot use Secret %s: %w", ErrUnavailable, secret.Name, err)
	}
	return p.replace(key, want, &rest.Config{
		Host:            want.server,
		TLSClientConfig: rest.TLSClientConfig{CAData: stored.CAData, CertData: stored.CertData, KeyData: stored.KeyData},
	})
}

func (p *Pool) lookUp(key client.ObjectKey, want identity) *Cluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known, ok := p.connections[key]; ok && known.identity == want {
		return known.Cluster
	}
	return nil
}

func (p *Pool) replace(key client.ObjectKey, want identity, config *rest.Config) (*Cluster, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known, ok := p.connections[key]
	if ok && known.identity == want {
		return known.Cluster, nil
	}
	cluster, err := open(p.running, config, func(subject Subject) { p.notify(subject, key) })
	if err != nil {
		return nil, err
	}
	if ok {
		known.stop()
	}
	p.connections[key], p.lastOpened = connection{cluster, want}, time.Now()
	return cluster, nil
}

// LastOpened is when a connection was last opened.
func (p *Pool) LastOpened() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.lastOpened
}

// Reachable reports whether there is a current view of a tenant's Nodes.
func (p *Pool) Reachable(controlPlane client.ObjectKey) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	known, ok := p.connections[controlPlane]
	return ok && !known.ReachableSince().IsZero()
}

// Forget closes the connection to a ControlPlane that is gone or asleep.
func (p *Pool) Forget(controlPlane client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if known, ok := p.connections[controlPlane]; ok {
		known.stop()
		delete(p.connections, controlPlane)
	}
}

// Watch is a source of one subject's changes in the tenants of one scope. The
// wake function says what to reconcile for a tenant's ControlPlane.
func (p *Pool) Watch(s scope.Scope, subject Subject, wake func(context.Context, client.ObjectKey) []reconcile.Request) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.listeners = append(p.listeners, func(changed Subject, controlPlane client.ObjectKey) {
			if changed != subject || s.ClusterScoped != (controlPlane.Namespace == "") {
				return
			}
			for _, request := range wake(ctx, controlPlane) {
				queue.AddAfter(request, settle)
			}
		})
		return nil
	})
}

// settle folds a burst of changes into one reconcile, and so caps the work
// that a noisy tenant can cause.
const settle = 100 * time.Millisecond

func (p *Pool) notify(subject Subject, controlPlane client.ObjectKey) {
	p.mu.Lock()
	listeners := slices.Clone(p.listeners)
	p.mu.Unlock()
	for _, listener := range listeners {
		listener(subject, controlPlane)
	}
}
