// Package ops is what the skerry command and the web console both do on a host,
// with their user's own rights.
package ops

import (
	"fmt"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host"
)

// HostFlags find the host as kubectl does. A command that needs the host embeds them.
type HostFlags struct {
	Kubeconfig string `placeholder:"FILE" help:"The host's kubeconfig. The default is kubectl's."`
	Context    string `help:"The kubeconfig's context."`
	Namespace  string `short:"n" help:"The team's namespace. The default is the context's."`
}

// A Connection is the user's own access to the host.
type Connection struct {
	client.WithWatch

	Config    *rest.Config
	Namespace string
	// flags are nil if the user has no kubeconfig here.
	flags *HostFlags
}

// Loader reads the kubeconfig that the flags choose.
func (f HostFlags) Loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.Context}
	overrides.Context.Namespace = f.Namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

// Connect uses the credentials of that kubeconfig.
func (f HostFlags) Connect() (*Connection, error) {
	loader := f.Loader()

	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot find the host, set KUBECONFIG or --kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("cannot tell the namespace, set --namespace: %w", err)
	}
	c, err := Connect(config, namespace)
	if err == nil {
		c.flags = &f
	}
	return c, err
}

var scheme = sync.OnceValue(host.NewScheme)

// Connect makes no request yet.
func Connect(config *rest.Config, namespace string) (*Connection, error) {
	config.QPS = -1 // The API server's own fairness limits each user.
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme()})
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the host: %w", err)
	}
	return &Connection{WithWatch: c, Config: config, Namespace: namespace}, nil
}

// In returns the same access with another namespace.
func (c Connection) In(namespace string) *Connection {
	c.Namespace = namespace
	return &c
}
