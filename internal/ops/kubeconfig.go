package ops

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/skerry-dev/skerry/internal/kubeconfig"
)

// AuthInfo is the credential as a kubeconfig holds it.
func (c *Credential) AuthInfo() *clientcmdapi.AuthInfo {
	return &clientcmdapi.AuthInfo{ClientCertificateData: []byte(c.Status.Certificate), ClientKeyData: c.Key}
}

// Kubeconfig returns one for the cluster that granted a credential.
func (c *Connection) Kubeconfig(cluster Written, pass *Credential, user *clientcmdapi.AuthInfo) ([]byte, error) {
	name, login := cluster.GetName(), pass.Spec.Role+"@"+cluster.GetName()
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: cluster.Text("status", "endpoint"), CertificateAuthorityData: []byte(pass.Status.CA)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{login: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: login}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}
	return ThroughProxy(data, c.Config)
}

// ThroughProxy passes the host's proxy-url on: a tenant's API runs on the host,
// so whoever needs a proxy for the one needs it for the other.
func ThroughProxy(data []byte, host *rest.Config) ([]byte, error) {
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
