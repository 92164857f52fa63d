package fleet

import (
	"crypto/tls"
	"io"
	stdlog "log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/test/must"
)

// labelTenant says whose a Node or Pod in the shared API server is.
const labelTenant = "fleet.test/tenant"

// A proxy is an address of its own in front of one of the rig's API servers.
type proxy struct {
	*httptest.Server
	kubeconfig []byte

	// override, if set, sees each request first, and reports whether it answered.
	override atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]

	mu     sync.Mutex
	writes []string
}

// openProxy leads to a server. With a tenant's name, it shows only that tenant.
func (r *rig) openProxy(t testing.TB, server *rest.Config, tenant string) *proxy {
	t.Helper()
	target, err := url.Parse(server.Host)
	must.Succeed(t, err)
	forward, silent := httputil.NewSingleHostReverseProxy(target), stdlog.New(io.Discard, "", 0)
	forward.FlushInterval, forward.ErrorLog = -1, silent
	forward.Transport, err = rest.TransportFor(server)
	must.Succeed(t, err)

	d := &proxy{}
	d.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if override := d.override.Load(); override != nil && *override != nil && (*override)(w, request) {
			return
		}
		path := request.URL.Path
		switch {
		case strings.HasSuffix(path, "/proxy/healthz"):
			return // There is no kubelet to ask.
		case request.Method != http.MethodGet && !strings.Contains(path, "/leases"):
			d.mu.Lock()
			d.writes = append(d.writes, request.Method+" "+path)
			d.mu.Unlock()
		case tenant != "" && slices.Contains([]string{"/api/v1/nodes", "/api/v1/pods", "/api/v1/namespaces"}, path):
			query := request.URL.Query()
			query.Set("labelSelector", labelTenant+"="+tenant)
			request.URL.RawQuery = query.Encode()
		}
		forward.ServeHTTP(w, request)
	}))

	identity, err := r.ca.Issue(pki.Subject{Name: "proxy", Hosts: []string{"127.0.0.1"}})
	must.Succeed(t, err)
	certificate, err := tls.X509KeyPair(identity.Cert, identity.Key)
	must.Succeed(t, err)
	d.TLS, d.EnableHTTP2, d.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{certificate}}, true, silent
	d.StartTLS()
	t.Cleanup(func() { _ = d.Config.Close() }) // Close would wait for the watches.
	d.kubeconfig, err = clientcmd.Write(r.ca.Kubeconfig("fleet", d.URL, identity.User()))
	must.Succeed(t, err)
	return d
}

// misbehave answers requests itself, or with nil no longer. It breaks the
// watches that are open.
func (d *proxy) misbehave(answer func(http.ResponseWriter, *http.Request) bool) {
	d.override.Store(&answer)
	d.CloseClientConnections()
}

// takeWrites returns the write requests since the last call, leases aside.
func (d *proxy) takeWrites() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	writes := d.writes
	d.writes = nil
	return writes
}
