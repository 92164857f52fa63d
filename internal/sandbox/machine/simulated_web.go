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

	"github.com/skerry-dev/skerry/internal/sandbox/pki"
)

// serveWeb plays an ingress controller on the node's own ports: it answers
// every request, plain or over TLS, with the node's name.
func (s Simulated) serveWeb(ctx context.Context, address netip.Addr, name string) (err error) {
	pair, err := pki.NewCA(name)
	if err != nil {
		return err
	}
	cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return fmt.Errorf("cannot load the node's certificate: %w", err)
	}
	release, err := s.Claim(address)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, name) }),
		ReadHeaderTimeout: time.Minute,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	defer func() { err = errors.Join(err, server.Close(), release()) }()

	for _, port := range []uint16{80, 443} {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(address, port).String())
		if err != nil {
			return fmt.Errorf("cannot listen on the node's address: %w", err)
		}
		if port == 443 {
			listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{cert}})
		}
		go func() { _ = server.Serve(listener) }()
	}
	<-ctx.Done()
	return nil
}
