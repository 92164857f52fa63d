package kamaji

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"github.com/skerry-dev/skerry/internal/kubeconfig"
)

// Credentials are a control plane's CA and an administrator's key pair, in PEM.
// They are all that is ever taken from Kamaji's kubeconfig, which a team may be able to edit.
// +kubebuilder:object:generate=false
type Credentials struct {
	CA, Certificate, Key []byte
}

func parseKubeconfig(data []byte) (Credentials, error) {
	config, err := kubeconfig.Load(data)
	if err != nil {
		return Credentials{}, errors.New("it is not a kubeconfig")
	}
	current := config.Contexts[config.CurrentContext]
	if current == nil || config.Clusters[current.Cluster] == nil || config.AuthInfos[current.AuthInfo] == nil {
		return Credentials{}, errors.New("it has no current context with a cluster and a user")
	}
	user := config.AuthInfos[current.AuthInfo]
	c := Credentials{CA: config.Clusters[current.Cluster].CertificateAuthorityData, Certificate: user.ClientCertificateData, Key: user.ClientKeyData}
	if _, err := cert.ParseCertsPEM(c.CA); err != nil || len(c.Certificate) == 0 || len(c.Key) == 0 {
		return Credentials{}, errors.New("it lacks an inline CA, client certificate or key")
	}
	return c, nil
}

// Kubeconfig returns a kubeconfig for server whose entries are called name.
func (c Credentials) Kubeconfig(name, server string) ([]byte, error) {
	user := "admin@" + name
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: c.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {ClientCertificateData: c.Certificate, ClientKeyData: c.Key}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: user}},
		CurrentContext: name,
	})
}

// CAHash pins the CA in the form that kubeadm takes.
func (c Credentials) CAHash() string { return caHash(c.CA) }

func caHash(pem []byte) string {
	certificates, err := cert.ParseCertsPEM(pem)
	if err != nil {
		return ""
	}
	sum := sha256.Sum256(certificates[0].RawSubjectPublicKeyInfo)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Revision changes whenever the credentials do, and gives nothing of them away.
func (c Credentials) Revision() string {
	sum := sha256.Sum256(append(append([]byte{}, c.CA...), c.Certificate...))
	return hex.EncodeToString(sum[:8])
}
