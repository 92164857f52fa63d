package cli

import (
	"fmt"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host"
)

// hostFlags find the host as kubectl does. A command that needs the host embeds them.
type hostFlags struct {
	Kubeconfig string `placeholder:"FILE" help:"The host's kubeconfig. The default is kubectl's."`
	Context    string `help:"The kubeconfig's context."`
	Namespace  string `short:"n" help:"The team's namespace. The default is the context's."`
}

// A connection is the user's own access to the host.
type connection struct {
	client.WithWatch

	config    *rest.Config
	namespace string
	flags     hostFlags
}

func (f hostFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: f.Context}
	overrides.Context.Namespace = f.Namespace
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
}

func (f hostFlags) connect() (*connection, error) {
	loader := f.loader()

	config, err := loader.ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot find the host, set KUBECONFIG or --kubeconfig: %w", err)
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, fmt.Errorf("cannot tell the namespace, set --namespace: %w", err)
	}
	config.QPS = -1 // The API server's own fairness limits a short-lived command.
	c, err := client.NewWithWatch(config, client.Options{Scheme: host.NewScheme()})
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the host: %w", err)
	}
	return &connection{WithWatch: c, config: config, namespace: namespace, flags: f}, nil
}
