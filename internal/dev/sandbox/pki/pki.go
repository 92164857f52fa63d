// Package pki issues the sandbox's certificates and kubeconfigs.
package pki

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const year = 365 * 24 * time.Hour

// A Pair is a certificate and its key, in PEM.
type Pair struct{ Cert, Key []byte }

// A Subject says whom a certificate is for. With Hosts, which may be names or
// addresses, it is good for a server as well as for a client.
type Subject struct {
	Name   string
	Groups []string
	Hosts  []string
	// Lifetime is a year when zero.
	Lifetime time.Duration
}

// NewCA returns a self-signed authority.
func NewCA(name string) (Pair, error) {
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotAfter:              time.Now().Add(10 * year),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	return sign(template, nil)
}

// Issue returns a certificate that ca has signed.
func (ca Pair) Issue(s Subject) (Pair, error) {
	signer, err := tls.X509KeyPair(ca.Cert, ca.Key)
	if err != nil {
		return Pair{}, fmt.Errorf("cannot read the CA: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: s.Name, Organization: s.Groups},
		NotAfter:    time.Now().Add(cmp.Or(s.Lifetime, year)),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	if len(s.Hosts) > 0 {
		template.ExtKeyUsage = append(template.ExtKeyUsage, x509.ExtKeyUsageServerAuth)
	}
	for _, host := range s.Hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return sign(template, &signer)
}

// Leaf parses the certificate.
func (p Pair) Leaf() (*x509.Certificate, error) {
	certs, err := certutil.ParseCertsPEM(p.Cert)
	if err != nil {
		return nil, fmt.Errorf("cannot parse a certificate: %w", err)
	}
	return certs[0], nil
}

// Kubeconfig returns a configuration that trusts ca and logs in as user.
func (ca Pair) Kubeconfig(cluster, server string, user *clientcmdapi.AuthInfo) clientcmdapi.Config {
	return clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{cluster: {Server: server, CertificateAuthorityData: ca.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{cluster: user},
		Contexts:       map[string]*clientcmdapi.Context{cluster: {Cluster: cluster, AuthInfo: cluster}},
		CurrentContext: cluster,
	}
}

// User returns the pair as a kubeconfig's credentials.
func (p Pair) User() *clientcmdapi.AuthInfo {
	return &clientcmdapi.AuthInfo{ClientCertificateData: p.Cert, ClientKeyData: p.Key}
}

// sign gives template a new key. Without a signer it signs itself.
func sign(template *x509.Certificate, signer *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, fmt.Errorf("cannot generate a key: %w", err)
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-5 * time.Minute)
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	if err != nil {
		return Pair{}, fmt.Errorf("cannot sign a certificate for %s: %w", template.Subject.CommonName, err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return Pair{}, fmt.Errorf("cannot encode a key: %w", err)
	}
	return Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: der}), Key: keyPEM}, nil
}
