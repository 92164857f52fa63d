package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/kubeconfig"
	"github.com/skerry-dev/skerry/internal/names"
)

// capacities lists the hosts that clusters can be placed on.
func (c *Connection) capacities(ctx context.Context) ([]infra.HostCapacity, error) {
	list := &infra.HostCapacityList{}
	// A host with an earlier release of Skerry, or of its chart, does not show them.
	if err := c.List(ctx, list); err != nil && !meta.IsNoMatchError(err) && !kerrors.IsForbidden(err) {
		return nil, fmt.Errorf("cannot list the hosts: %w", err)
	}
	return list.Items, nil
}

// On returns a connection that reads Skerry's own kinds where Crossplane runs, and
// all others on the host of a ClusterProviderConfig. "" names the default host.
func (c *Connection) On(ctx context.Context, name string) (*Connection, error) {
	config, err := c.configOf(ctx, name)
	if err != nil {
		return nil, err
	}
	view := hostView{WithWatch: c.WithWatch, remote: c.WithWatch, name: name}
	if config != c.Config {
		if view.remote, err = client.New(config, client.Options{Scheme: scheme()}); err != nil {
			return nil, fmt.Errorf("cannot connect to the host %s: %w", name, err)
		}
	} else if view.name, view.separate = "", c.separateHosts(ctx); len(view.separate) == 0 {
		return c, nil
	}
	return &Connection{WithWatch: view, Config: config, Namespace: c.Namespace, flags: c.flags}, nil
}

// configOf prefers the user's own access to a host, which is a kubeconfig context of its name.
func (c *Connection) configOf(ctx context.Context, name string) (*rest.Config, error) {
	if name == "" {
		return c.Config, nil
	}
	if c.flags != nil {
		own := *c.flags
		own.Context = name
		if direct, err := own.Connect(); err == nil && direct.Config.Host == c.Config.Host {
			return c.Config, nil
		} else if err == nil {
			return direct.Config, nil
		}
	}
	config, secret := &infra.ClusterProviderConfig{}, &corev1.Secret{}
	err := c.Get(ctx, client.ObjectKey{Name: name}, config)
	ref := config.HostKubeconfig()
	if err == nil && ref == nil {
		return c.Config, nil
	} else if err == nil {
		err = c.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, secret)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach the host %s: add a context of that name to your kubeconfig (%w)", name, err)
	}
	remote, err := kubeconfig.Parse(secret.Data[ref.Key])
	if err != nil {
		return nil, fmt.Errorf("cannot use the kubeconfig of the host %s: %w", name, err)
	}
	remote.Proxy, remote.QPS = c.Config.Proxy, c.Config.QPS
	return remote, nil
}

// separateHosts names the hosts that are other clusters than Crossplane's. Only an admin sees any.
func (c *Connection) separateHosts(ctx context.Context) (found []string) {
	configs := &infra.ClusterProviderConfigList{}
	_ = c.List(ctx, configs)
	for _, config := range configs.Items {
		if len(config.Labels) > 0 && config.HostKubeconfig() != nil {
			found = append(found, config.Name)
		}
	}
	return found
}

// EachHost visits the default host and each separate one, or only the chosen one. One that fails keeps no other from its turn.
func (c *Connection) EachHost(ctx context.Context, chosen string, visit func(ctx context.Context, name string, host *Connection) error) (failures error) {
	hosts := []string{chosen}
	if chosen == "" {
		hosts = append(hosts, c.separateHosts(ctx)...)
	}
	for _, name := range hosts {
		h, err := c.On(ctx, name)
		if err == nil {
			err = Ping(ctx, h.Config)
		}
		if err == nil {
			err = visit(ctx, name, h)
		}
		if err != nil && name != "" {
			err = fmt.Errorf("host %s: %w", name, err)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// Ping spares a host that is down a failure for each request.
func Ping(ctx context.Context, config *rest.Config) error {
	c, err := discovery.NewDiscoveryClientForConfig(config)
	if err == nil {
		err = c.RESTClient().Get().AbsPath("/version").Timeout(15 * time.Second).Do(ctx).Error()
	}
	if err != nil {
		return fmt.Errorf("cannot reach the host, check KUBECONFIG and --context: %w", err)
	}
	return nil
}

// A hostView shows one host as if Crossplane ran on it.
type hostView struct {
	client.WithWatch
	remote client.Client
	// name is that of a separate host. For Crossplane's own it is "", and separate names the others.
	name     string
	separate []string
}

func (v hostView) readerOf(object runtime.Object) client.Reader {
	if kind, _ := v.GroupVersionKindFor(object); strings.HasSuffix(kind.Group, v1alpha1.GroupVersion.Group) {
		return v.WithWatch
	}
	return v.remote
}

func (v hostView) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return v.readerOf(into).Get(ctx, key, into, options...)
}

func (v hostView) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	err := v.readerOf(list).List(ctx, list, options...)
	switch l := list.(type) {
	case *infra.NodePoolList:
		l.Items = slices.DeleteFunc(l.Items, func(pool infra.NodePool) bool { return !v.holds(&pool) })
	case *infra.GPUDeviceList:
		l.Items = slices.DeleteFunc(l.Items, func(device infra.GPUDevice) bool { return !v.holds(&device) })
	}
	return err
}

func (v hostView) holds(part client.Object) bool {
	placed := part.GetAnnotations()[names.AnnotationPlacedOn]
	return placed == v.name || v.name == "" && !slices.Contains(v.separate, placed)
}

// placedOn names the host of a cluster's parts, or is "".
func placedOn(parts []*unstructured.Unstructured) string {
	for _, part := range parts {
		if name := part.GetAnnotations()[names.AnnotationPlacedOn]; name != "" {
			return name
		}
	}
	return ""
}
