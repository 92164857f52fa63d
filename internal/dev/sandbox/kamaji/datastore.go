package kamaji

import (
	"context"
	"crypto/tls"
	"crypto/x509"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
)

// serveDataStore puts TLS in front of the sandbox's etcd, at the DataStore's
// endpoint. It asks for a certificate of its CA, but confines none to a prefix.
func serveDataStore(ctx context.Context, ca pki.Pair) (endpoint string, err error) {
	server, err := ca.Issue(pki.Subject{Name: "datastore", Hosts: []string{"127.0.0.1"}})
	if err != nil {
		return "", err
	}
	pair, err := tls.X509KeyPair(server.Cert, server.Key)
	if err != nil {
		return "", err
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(ca.Cert)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{pair}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert, NextProtos: []string{"h2"},
	})
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go network.Forward(listener, kube.EtcdAddress)
	return listener.Addr().String(), nil
}
