package network

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
)

// ServeIngress stands in for an ingress-nginx with --enable-ssl-passthrough.
// TLS that it does not pass through, it ends with the given certificate.
func ServeIngress(reader client.Reader, pair pki.Pair) error {
	cert, certErr := tls.X509KeyPair(pair.Cert, pair.Key)
	plain, plainErr := net.Listen("tcp", hostPort(IngressAddress.String(), 80))
	secure, secureErr := net.Listen("tcp", hostPort(IngressAddress.String(), 443))
	if err := errors.Join(certErr, plainErr, secureErr); err != nil {
		return fmt.Errorf("cannot start the ingress: %w", err)
	}
	in := ingress{Listener: secure, reader: reader, ended: make(chan net.Conn)}
	go accept(secure, in.sort)
	Serve(plain, in)
	Serve(tls.NewListener(in, &tls.Config{Certificates: []tls.Certificate{cert}}), in)
	return nil
}

// Serve answers HTTP in the background, for as long as the process lives.
func Serve(listener net.Listener, handler http.Handler) {
	go func() { _ = (&http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}).Serve(listener) }()
}

// An ingress is a handler, and the listener of the connections whose TLS it ends.
type ingress struct {
	net.Listener
	reader client.Reader
	ended  chan net.Conn
}

func (in ingress) Accept() (net.Conn, error) { return <-in.ended, nil }

func (in ingress) sort(conn net.Conn) {
	host, conn := serverName(conn)
	ctx := context.Background()
	for _, r := range routesFor(ctx, in.reader, host) {
		if r.passesThrough(host) {
			forward(conn, r.backend(ctx, in.reader))
			return
		}
	}
	in.ended <- conn
}

func (in ingress) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	for _, r := range routesFor(req.Context(), in.reader, (&url.URL{Host: req.Host}).Hostname()) {
		if r.matches(req.URL.Path) {
			in.proxy(r).ServeHTTP(w, req)
			return
		}
	}
	http.NotFound(w, req)
}

func (in ingress) proxy(r route) http.Handler {
	// nginx goes on to the next endpoint when one refuses.
	const attempts = 3
	scheme := "http"
	if r.setting("backend-protocol") == "HTTPS" {
		scheme = "https"
	}
	return &httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = scheme, p.In.Host
			p.SetXForwarded()
		},
		Transport: &http.Transport{
			DisableKeepAlives: true,
			TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return r.backend(ctx, in.reader).dial(ctx, attempts)
			},
		},
	}
}

// serverName reads the name that a TLS client asks for, and returns a
// connection on which nothing has been read yet.
func serverName(conn net.Conn) (name string, unread net.Conn) {
	var hello bytes.Buffer
	_ = tls.Server(rewired{conn, io.TeeReader(conn, &hello), io.Discard}, &tls.Config{
		GetConfigForClient: func(info *tls.ClientHelloInfo) (*tls.Config, error) {
			name = info.ServerName
			return nil, errors.ErrUnsupported
		},
	}).Handshake()
	return name, rewired{conn, io.MultiReader(&hello, conn), conn}
}

type rewired struct {
	net.Conn
	from io.Reader
	to   io.Writer
}

func (c rewired) Read(p []byte) (int, error)  { return c.from.Read(p) }
func (c rewired) Write(p []byte) (int, error) { return c.to.Write(p) }
