package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/kubeconfig"
	"github.com/skerry-dev/skerry/internal/names"
)

type kubeconfigCommand struct {
	hostFlags

	Name string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	accessFlags
	Renew bool `help:"Have kubectl ask for a new certificate whenever the last has ended. The kubeconfig then holds no credentials."`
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
	if c.Role != "" || c.TTL != 0 || c.Renew {
		return c.writeShortLived(ctx, host, cluster, status.Endpoint, streams)
	}
	if published, set, _ := unstructured.NestedBool(cluster.Object, "spec", "controlPlane", "adminKubeconfig"); set && !published {
		return fmt.Errorf("%s publishes no admin kubeconfig: ask for a short-lived one with --role", c.Name)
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

func (c *kubeconfigCommand) writeShortLived(ctx context.Context, host *connection, cluster written, endpoint string, streams *Streams) error {
	pass, err := host.requestAccess(ctx, cluster, c.accessFlags)
	if err != nil {
		return err
	}
	user := &clientcmdapi.AuthInfo{ClientCertificateData: []byte(pass.Status.Certificate), ClientKeyData: pass.Key}
	if c.Renew {
		plugin, err := c.plugin(host, cluster)
		if err != nil {
			return err
		}
		if user, err = plugin.authInfo(), plugin.store(pass); err != nil {
			return err
		}
	}
	name, login := cluster.GetName(), pass.Spec.Role+"@"+cluster.GetName()
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: endpoint, CertificateAuthorityData: []byte(pass.Status.CA)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{login: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: login}},
		CurrentContext: name,
	})
	if err == nil {
		kubeconfig, err = throughProxy(kubeconfig, host.config)
	}
	if err != nil {
		return err
	}
	streams.Notef("%s has the role %s until %s. To revoke that: kubectl delete clusteraccess -n %s %s",
		printable(pass.Spec.User), pass.Spec.Role, pass.Status.Expires.UTC().Format(time.RFC3339), pass.Namespace, pass.Name)
	_, err = streams.Out.Write(kubeconfig)
	return err
}

// throughProxy passes the host's proxy-url on: a tenant's API runs on the host,
// so whoever needs a proxy for the one needs it for the other.
func throughProxy(data []byte, host *rest.Config) ([]byte, error) {
	if host.Proxy == nil {
		return data, nil
	}
	proxy, err := host.Proxy(&http.Request{URL: &url.URL{}})
	if err != nil {
		return nil, fmt.Errorf("cannot tell the host's proxy: %w", err)
	}
	config, err := kubeconfig.Load(data)
	if err != nil {
		return nil, errors.New("the Secret holds no kubeconfig: delete it, and Skerry publishes it again")
	}
	for _, cluster := range config.Clusters {
		cluster.ProxyURL = proxy.String()
	}
	return clientcmd.Write(*config)
}
