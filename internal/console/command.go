package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/skerry-dev/skerry/internal/console/login"
	"github.com/skerry-dev/skerry/internal/ops"
)

// Command is `skerry console`.
type Command struct {
	ops.HostFlags
	Port int `help:"The port to listen on. The default is any free one."`

	URL              string   `group:"On the host" and:"oidc" help:"Serve everyone who signs in, behind a proxy that ends TLS at this address."`
	OIDCIssuer       string   `group:"On the host" and:"oidc" name:"oidc-issuer" placeholder:"URL" help:"The identity provider, which the host's API must trust too."`
	OIDCClientID     string   `group:"On the host" and:"oidc" name:"oidc-client-id" placeholder:"ID" help:"The console's client there."`
	OIDCClientSecret string   `group:"On the host" name:"oidc-client-secret" env:"SKERRY_OIDC_CLIENT_SECRET" placeholder:"SECRET" help:"The client's secret, if it has one."`
	OIDCScopes       []string `group:"On the host" name:"oidc-scopes" default:"email,profile,groups" help:"What to ask for beside openid."`
	OIDCCA           string   `group:"On the host" name:"oidc-ca" placeholder:"FILE" help:"The provider's certificate authority, if it is a private one."`
}

// Run prints the console's link, and serves until the context ends.
func (c *Command) Run(ctx context.Context, out io.Writer) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	if c.URL != "" {
		return c.serveEveryone(ctx, host.Config, out)
	}
	if err := ops.Ping(ctx, host.Config); err != nil {
		return err
	}
	listener, err := c.listen("127.0.0.1")
	if err != nil {
		return err
	}
	address := &url.URL{Scheme: "http", Host: listener.Addr().String()}
	link := login.NewLink(address, host)
	_, _ = fmt.Fprintf(out, "The console runs with your own rights until you press Ctrl-C. This link works once:\n\n  %s\n\n", link.URL())
	return Serve(ctx, listener, New(address, link))
}

func (c *Command) serveEveryone(ctx context.Context, host *rest.Config, out io.Writer) error {
	address, err := url.Parse(strings.TrimSuffix(c.URL, "/"))
	if err != nil || address.Host == "" || address.String() != address.Scheme+"://"+address.Host {
		return errors.New("--url must be an address with no path, such as https://skerry.example.com")
	}
	at := ""
	if address.Scheme == "http" && net.ParseIP(address.Hostname()).IsLoopback() {
		at = address.Hostname()
	} else if address.Scheme != "https" {
		return errors.New("--url must start with https://, as browsers send their users' tokens to it")
	}
	if address.Scheme == "https" {
		address.Host = strings.TrimSuffix(address.Host, ":443") // Browsers leave it out.
	}
	provider, err := rest.HTTPClientFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAFile: c.OIDCCA}, Timeout: 30 * time.Second})
	if err != nil {
		return fmt.Errorf("cannot use --oidc-ca: %w", err)
	}
	config := login.OIDCConfig{Issuer: c.OIDCIssuer, ClientID: c.OIDCClientID, ClientSecret: c.OIDCClientSecret, Scopes: c.OIDCScopes, Client: provider}
	oidc, err := login.NewOIDC(ctx, address, config, host)
	if err != nil {
		return err
	}
	listener, err := c.listen(at)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(out, "The console listens on %s for %s\n", listener.Addr(), address)
	return Serve(ctx, listener, New(address, oidc))
}

func (c *Command) listen(host string) (net.Listener, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(c.Port)))
	if err != nil {
		return nil, fmt.Errorf("cannot listen, choose another --port: %w", err)
	}
	return listener, nil
}
