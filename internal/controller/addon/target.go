package addon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
	"github.com/skerry-dev/skerry/internal/kubeconfig"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

type targetKind string

const (
	toControlPlane targetKind = "control plane"
	toKubeconfig   targetKind = "kubeconfig"
	toHost         targetKind = "host"
)

// An address is a target as a spec names it.
type address struct {
	kind targetKind
	// key is that of the ControlPlane, the Secret or the provider config.
	key client.ObjectKey
	// field is the Secret's key.
	field string
}

func (a address) String() string {
	if a.field != "" {
		return fmt.Sprintf("%s %s#%s", a.kind, a.key, a.field)
	}
	return fmt.Sprintf("%s %s", a.kind, a.key)
}

func addressOf(a scope.Addon) address {
	p := a.Parameters()
	switch {
	case p.Host:
		target := address{kind: toHost, key: client.ObjectKey{Namespace: a.GetNamespace(), Name: "default"}}
		if legacy, ok := a.(resource.LegacyManaged); ok && legacy.GetProviderConfigReference() != nil {
			target.key.Name = legacy.GetProviderConfigReference().Name
		}
		return target
	case p.KubeconfigSecretRef != nil:
		return address{toKubeconfig, client.ObjectKey{Namespace: a.HostNamespace(), Name: p.KubeconfigSecretRef.Name}, p.KubeconfigSecretRef.Key}
	default:
		return address{kind: toControlPlane, key: scope.ControlPlaneKey(a)}
	}
}

// A target is a cluster that answers.
type target struct {
	helm.Cluster

	// The rest is known only of a control plane.

	version string
	facts   map[infra.AddonFact]any
	// nodes is nil for other targets.
	nodes *nodeSummary
}

// connect returns an Addon's target. The error is an obstacle where the user
// should hear of it.
func (c *Controller) connect(ctx context.Context, a scope.Addon, site *catalog.Catalog) (*target, error) {
	p := a.Parameters()
	if a.GetNamespace() != "" && p.ControlPlaneNamespace != "" && p.ControlPlaneNamespace != a.GetNamespace() {
		return nil, refused(errors.New("controlPlaneNamespace is for cluster-scoped Addons: remove it"))
	}
	switch addressOf(a).kind {
	case toHost:
		return c.connectHost(ctx, a, site)
	case toKubeconfig:
		return c.connectKubeconfig(ctx, a)
	default:
		return c.connectTenant(ctx, a)
	}
}

func (c *Controller) connectHost(ctx context.Context, a scope.Addon, site *catalog.Catalog) (*target, error) {
	if a.GetNamespace() != "" {
		return nil, refused(errors.New("only a cluster-scoped Addon may install into the host: name a control plane"))
	}
	if !site.AllowHostAddons {
		return nil, refused(errors.New("installing into the host is not allowed: an admin must set the Catalog's allowHostAddons"))
	}
	h, err := c.Hosts.Connect(ctx, a)
	if err != nil {
		return nil, err
	}
	return c.open(addressOf(a), h.Config, tenant.Bound(h.Config))
}

func (c *Controller) connectKubeconfig(ctx context.Context, a scope.Addon) (*target, error) {
	ref := *a.Parameters().KubeconfigSecretRef
	secret := &corev1.Secret{}
	err := inputs.ReadHost(ctx, c.hostReader(a), "Secret", addressOf(a).key, secret)
	if errors.Is(err, inputs.ErrMissing) || (err == nil && len(secret.Data[ref.Key]) == 0) {
		return nil, absent("waiting for the kubeconfig in key %s of Secret %s", ref.Key, ref.Name)
	}
	if err != nil {
		return nil, failed(err).polled()
	}
	config, err := kubeconfig.Parse(secret.Data[ref.Key])
	if err != nil {
		return nil, failed(fmt.Errorf("cannot use key %s of Secret %s: %w", ref.Key, ref.Name, err))
	}
	return c.open(addressOf(a), sha256.Sum256(secret.Data[ref.Key]), tenant.Bound(config))
}

func (c *Controller) connectTenant(ctx context.Context, a scope.Addon) (*target, error) {
	controlPlane, err := c.controlPlaneOf(ctx, a)
	switch {
	case kerrors.IsNotFound(err) && c.siblingsToCome(a):
		return nil, absent(awaitingAPI)
	case kerrors.IsNotFound(err):
		return nil, absent("waiting for ControlPlane %s, which does not exist", a.Parameters().ControlPlane)
	case err != nil:
		return nil, err
	}
	seen := controlPlane.Observation()
	switch {
	case controlPlane.GetDeletionTimestamp() != nil:
		return nil, absent("its cluster is being deleted")
	case seen.Power.Hibernating():
		return nil, waiting("its cluster is hibernating")
	case !seen.Serving:
		return nil, waiting(awaitingAPI)
	}
	h, err := c.Hosts.Connect(ctx, controlPlane)
	if err != nil {
		return nil, err
	}
	cluster, err := c.Tenants.Connect(ctx, h, controlPlane)
	if err != nil {
		return nil, waiting("%s", err).polled()
	}
	nodes, err := cluster.Nodes()
	if err != nil {
		return nil, waiting(awaitingAPI)
	}
	t, err := c.open(addressOf(a), cluster.Config, cluster.Config)
	if err != nil {
		return nil, err
	}
	host, port, err := net.SplitHostPort(seen.InternalEndpoint)
	if err != nil {
		return nil, fmt.Errorf("cannot read the control plane's address: %w", err)
	}
	t.version, t.nodes = seen.Version, summarize(nodes)
	t.facts = map[infra.AddonFact]any{infra.FactAPIHost: host, infra.FactAPIPort: port, infra.FactVXLANPort: nil}
	if seen.VXLANPort != 0 {
		t.facts[infra.FactVXLANPort] = int64(seen.VXLANPort)
	}
	return t, nil
}

func (c *Controller) controlPlaneOf(ctx context.Context, a scope.Addon) (scope.ControlPlane, error) {
	if scope.ControlPlaneKey(a).Namespace == "" {
		return scope.Cluster.ControlPlaneOf(ctx, c.kube, a)
	}
	return scope.Namespaced.ControlPlaneOf(ctx, c.kube, a)
}

// A connection is a client, for as long as identity stays the same.
type connection struct {
	identity any
	cluster  helm.Cluster
}

func (c *Controller) open(to address, identity any, config *rest.Config) (*target, error) {
	if known, ok := c.clients.Get(to); ok && known.(connection).identity == identity {
		return &target{Cluster: known.(connection).cluster}, nil
	}
	kube, err := client.New(config, client.Options{Scheme: c.kube.Scheme(), FieldOwner: helm.FieldManager})
	if err != nil {
		return nil, failed(fmt.Errorf("cannot make a client for the cluster: %w", err))
	}
	// This asks the server. Its answer is left out of the message, since a
	// kubeconfig can name a server that is not a cluster at all.
	if _, err := kube.IsObjectNamespaced(&corev1.Secret{}); err != nil {
		return nil, waiting(awaitingAPI).polled()
	}
	cluster := helm.Cluster{Config: config, Client: kube, Summaries: c.summaries}
	c.clients.Add(to, connection{identity, cluster})
	return &target{Cluster: cluster}, nil
}
