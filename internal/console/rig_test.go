package console_test

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/oauth2-proxy/mockoidc"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/console"
	"github.com/skerry-dev/skerry/internal/console/login"
	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

// A rig is a real API server with Skerry's kinds and the chart's roles, which trusts an
// identity provider on loopback. No controller runs, so tests write the status.
type rig struct {
	t        testing.TB
	admin    *ops.Connection
	provider *mockoidc.MockOIDC
	// trusting reaches the provider.
	trusting *http.Client
}

func newRig(t testing.TB) *rig {
	log.SetLogger(logr.Discard())
	certificates := httptest.NewTLSServer(nil)
	certificates.Close()
	ca := filepath.Join(t.TempDir(), "ca.crt")
	must.Succeed(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificates.Certificate().Raw}), 0o600))
	provider, err := mockoidc.NewServer(nil)
	must.Succeed(t, err)
	secure := &tls.Config{Certificates: certificates.TLS.Certificates}
	must.Succeed(t, provider.Start(tls.NewListener(listen(t), secure), secure))
	t.Cleanup(func() { _ = provider.Server.Close() })

	server := apiserver.Start(t, apiserver.Host, "--oidc-issuer-url="+provider.Issuer(), "--oidc-client-id="+provider.ClientID, "--oidc-ca-file="+ca,
		"--oidc-username-claim=email", "--oidc-groups-claim=groups", "--oidc-groups-prefix=sso:")
	definitions, err := admission.Definitions()
	must.Succeed(t, err)
	_, err = envtest.InstallCRDs(server.Config, envtest.CRDInstallOptions{CRDs: slices.DeleteFunc(definitions, func(d *extv1.CustomResourceDefinition) bool {
		return d.Name != "kubernetesclusters.skerry.dev"
	})})
	must.Succeed(t, err)
	r := &rig{t: t, provider: provider, trusting: certificates.Client()}
	r.admin, err = ops.Connect(rest.CopyConfig(server.Config), "default")
	must.Succeed(t, err)

	teams := map[string]any{}
	for _, team := range []string{"vision", "speech"} {
		r.create("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", team)
		teams[team] = []any{map[string]any{"kind": "Group", "name": "sso:" + team}}
	}
	objects, err := hostchart.Render("../..", "default", map[string]any{"teams": teams})
	must.Succeed(t, err)
	for _, object := range objects {
		if strings.HasPrefix(object.GetAPIVersion(), "rbac.") {
			must.Succeed(t, r.admin.Create(t.Context(), object))
		}
	}
	return r
}

func (r *rig) create(format string, args ...any) *unstructured.Unstructured {
	r.t.Helper()
	object := &unstructured.Unstructured{}
	must.Succeed(r.t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &object.Object))
	must.Succeed(r.t, r.admin.Create(r.t.Context(), object))
	return object
}

func (r *rig) cluster(namespace, name string) *unstructured.Unstructured {
	r.t.Helper()
	cluster := r.create("{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, metadata: {namespace: %s, name: %s}, spec: {}}", namespace, name)
	r.report(cluster, "Ready", "")
	return cluster
}

// report writes the status of a cluster with two groups and six addons.
func (r *rig) report(cluster *unstructured.Unstructured, phase, message string) {
	r.t.Helper()
	group := `{name: %s, ready: true, desiredNodes: 5, readyNodes: 5, upToDateNodes: 5}`
	patch, err := yaml.YAMLToJSON(fmt.Appendf(nil, `status: {phase: %s, message: %q, version: v1.34.3, controlPlane: {ready: true}, nodeGroups: [`+group+`, `+group+`], addons: [%s],
		conditions: [{type: Synced, status: "True", reason: Done, observedGeneration: %d, lastTransitionTime: "2027-01-01T00:00:00Z"}]}`,
		phase, message, "general", "gpu", strings.Repeat("{name: addon, ready: true, version: 1.0.0}, ", 6), cluster.GetGeneration()))
	must.Succeed(r.t, err)
	must.Succeed(r.t, r.admin.Status().Patch(r.t.Context(), cluster, client.RawPatch(client.Merge.Type(), patch)))
}

func listen(t testing.TB) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	return listener
}

func (r *rig) serve(with func(*url.URL) console.Login) *httptest.Server {
	server := httptest.NewUnstartedServer(nil)
	address := &url.URL{Scheme: "http", Host: server.Listener.Addr().String()}
	server.Config.Handler = console.New(address, with(address))
	server.Start()
	r.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	return server
}

// local serves the admin's console, and returns its link.
func (r *rig) local() (server *httptest.Server, link string) {
	server = r.serve(func(address *url.URL) console.Login {
		l := login.NewLink(address, r.admin)
		link = l.URL()
		return l
	})
	return server, link
}

// hosted serves a console that is handed the admin's credentials, and must not use them.
func (r *rig) hosted() *httptest.Server {
	return r.serve(func(address *url.URL) console.Login {
		config := login.OIDCConfig{Issuer: r.provider.Issuer(), ClientID: r.provider.ClientID, ClientSecret: r.provider.ClientSecret, Scopes: []string{"email", "groups"}, Client: r.trusting}
		oidc, err := login.NewOIDC(r.t.Context(), address, config, r.admin.Config)
		must.Succeed(r.t, err)
		return oidc
	})
}

// next says whom the provider signs in next.
func (r *rig) next(name string, groups ...string) {
	r.provider.QueueUser(&mockoidc.MockUser{Subject: name, Email: name + "@example.com", EmailVerified: true, Groups: groups})
}

// A visitor keeps cookies, and runs no scripts.
type visitor struct {
	t testing.TB
	*http.Client
}

func (r *rig) visitor(t testing.TB) visitor {
	jar, err := cookiejar.New(nil)
	must.Succeed(t, err)
	return visitor{t, &http.Client{Jar: jar, Transport: r.trusting.Transport}}
}

// expect sends a form, or with none a GET, and checks the status and some words of the answer.
func (v visitor) expect(address string, form url.Values, status int, words string, edits ...func(*http.Request)) (body string) {
	v.t.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form.Encode()))
	must.Succeed(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, edit := range edits {
		edit(request)
	}
	response, err := v.Do(request)
	must.Succeed(v.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	must.Succeed(v.t, err)
	if response.StatusCode != status || !strings.Contains(string(content), words) {
		v.t.Errorf("%s %s gives %d, want %d with %q:\n%s", method, address, response.StatusCode, status, words, content)
	}
	if policy := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		v.t.Errorf("%s has the content policy %q", address, policy)
	}
	return string(content)
}
