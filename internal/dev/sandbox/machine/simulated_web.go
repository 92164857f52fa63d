package machine

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
)

const kubeletPort = 10250

// serveWeb plays the node's servers: the kubelet, and an ingress controller
// that answers every request, plain or over TLS, with the node's name.
func (s Simulated) serveWeb(ctx context.Context, spec Spec, name string) (err error) {
	pair, err := pki.NewCA(name)
	if err != nil {
		return err
	}
	cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return fmt.Errorf("cannot load the node's certificate: %w", err)
	}
	release, err := s.Claim(spec.Address)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, release()) }()

	ingress := func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) }
	for port, handler := range map[uint16]http.HandlerFunc{80: ingress, 443: ingress, kubeletPort: spec.serveKubelet} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(spec.Address, port).String())
		if err != nil {
			return fmt.Errorf("cannot listen on the node's address: %w", err)
		}
		if port != 80 {
			listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert}})
		}
		server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
	}
	<-ctx.Done()
	return nil
}

func (spec Spec) serveKubelet(w http.ResponseWriter, r *http.Request) {
	switch {
	case spec.Unreachable != nil && spec.Unreachable():
		panic(http.ErrAbortHandler)
	case r.URL.Path == "/healthz":
		_, _ = io.WriteString(w, "ok")
	default:
		http.Error(w, "this node is simulated, and runs no container", http.StatusBadRequest)
	}
}
