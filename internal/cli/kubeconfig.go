package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

type kubeconfigCommand struct {
	hostFlags

	Name string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
}

func (c *kubeconfigCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	cluster, err := host.findCluster(ctx, c.Name)
	if err != nil {
		return err
	}
	status, err := statusOf[v1alpha1.KubernetesClusterStatus](cluster)
	if err != nil {
		return err
	}
	if status.KubeconfigSecret == "" {
		return fmt.Errorf("%s has no kubeconfig yet (%s): follow it with \"skerry status %[1]s --watch\"",
			c.Name, cmp.Or(printable(status.Message), "no status"))
	}

	secret := &corev1.Secret{}
	if err := host.Get(ctx, client.ObjectKey{Namespace: cluster.owner().Namespace, Name: status.KubeconfigSecret}, secret); err != nil {
		return fmt.Errorf("cannot read the kubeconfig: %w", err)
	}
	if len(secret.Data[names.KubeconfigKey]) == 0 {
		return fmt.Errorf("the Secret %s has no key %s: try again when the cluster is Ready", secret.Name, names.KubeconfigKey)
	}
	kubeconfig, err := throughProxy(secret.Data[names.KubeconfigKey], host.config)
	if err != nil {
		return err
	}
	_, err = streams.Out.Write(kubeconfig)
	return err
}

// throughProxy passes the host's proxy-url on: a tenant's API runs on the host,
// so whoever needs a proxy for the one needs it for the other.
func throughProxy(kubeconfig []byte, host *rest.Config) ([]byte, error) {
	if host.Proxy == nil {
		return kubeconfig, nil
	}
	proxy, err := host.Proxy(&http.Request{URL: &url.URL{}})
	if err != nil {
		return nil, fmt.Errorf("cannot tell the host's proxy: %w", err)
	}
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.New("the Secret holds no kubeconfig: delete it, and Skerry publishes it again")
	}
	for _, cluster := range config.Clusters {
		cluster.ProxyURL = proxy.String()
	}
	return clientcmd.Write(*config)
}
