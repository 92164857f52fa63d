package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"syscall"
	"time"
)

// ErrNotPublic is the refusal of an address under Access.PublicOnly.
var ErrNotPublic = errors.New("its address is not public: an admin must list it in the Catalog's allowedRepositories")

// sharedAddressSpace is private in effect: hosts use it for pods and Services.
var sharedAddressSpace = netip.MustParsePrefix("100.64.0.0/10")

// web is the HTTP client of one download.
type web struct {
	access Access
	client *http.Client
}

func newWeb(access Access) (*web, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if access.CA != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM([]byte(access.CA)) {
			return nil, errors.New("the credentials' ca.crt holds no PEM certificate")
		}
		config.RootCAs = roots
	}
	dialer := &net.Dialer{Timeout: 15 * time.Second}
	transport := &http.Transport{TLSClientConfig: config, DialContext: dialer.DialContext}
	if access.PublicOnly {
		// Checked as the connection is made, so that neither a redirect nor a DNS
		// answer gets around it. A proxy would, so none is used.
		dialer.Control = refusePrivate
	} else {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return &web{access: access, client: &http.Client{Transport: transport}}, nil
}

func refusePrivate(_, address string, _ syscall.RawConn) error {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if ip := to.Addr().Unmap(); !ip.IsGlobalUnicast() || ip.IsPrivate() || sharedAddressSpace.Contains(ip) {
		return ErrNotPublic
	}
	return nil
}

func (w *web) get(ctx context.Context, url string, limit int64, signIn bool) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	if signIn && w.access.Username+w.access.Password != "" {
		req.SetBasicAuth(w.access.Username, w.access.Password)
	}
	resp, err := w.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	return readAtMost(resp.Body, limit)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return data, err
}
