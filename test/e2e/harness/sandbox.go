package harness

import (
	"context"
	"crypto/tls"
	"net/http"
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	catalogv1alpha1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/pack"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/test/must"
)

// The parts of the sandbox that all tests share. A test that stops one must
// not be parallel. NS.Tenants names the parts that are a test's own.
const (
	Provider   = "skerry/provider"
	Functions  = "skerry/function"
	Crossplane = "crossplane/core"
	HostAPI    = "host/apiserver"
)

// A Box is the sandbox, in the hands of one test.
type Box struct {
	*control.Sandbox
	t testing.TB
}

// Sandbox returns the sandbox. On a real host it skips the test.
func Sandbox(t testing.TB) *Box {
	t.Helper()
	needHost(t)
	if sandbox == nil {
		t.Skip("this test needs the sandbox, and SKERRY_HOST_KUBECONFIG names another host")
	}
	return &Box{sandbox, t}
}

// Restart ends a part gracefully, and starts it again.
func (b *Box) Restart(part string) { b.t.Helper(); b.do(process.Restart, part) }

// Kill ends a part with SIGKILL, and starts it again.
func (b *Box) Kill(part string) { b.t.Helper(); b.do(process.Kill, part) }

// Stop kills a part, which stays down until Start or the end of the test.
func (b *Box) Stop(part string) { b.t.Helper(); b.hold(process.Stop, part) }

// Freeze has a part hang until Start or the end of the test. Kamaji goes on
// calling a frozen control plane Ready, as if the network to it were cut.
func (b *Box) Freeze(part string) { b.t.Helper(); b.hold(process.Freeze, part) }

// Start undoes Stop and Freeze.
func (b *Box) Start(part string) { b.t.Helper(); b.do(process.Start, part) }

func (b *Box) do(action process.Action, part string) {
	b.t.Helper()
	must.Succeed(b.t, b.Do(b.t.Context(), action, part))
}

func (b *Box) hold(action process.Action, part string) {
	b.t.Helper()
	b.do(action, part)
	// The part may be gone by then, with its cluster.
	b.t.Cleanup(func() { _ = b.Do(context.Background(), process.Start, part) })
}

// Output returns what a part's programs have printed.
func (b *Box) Output(part string) (output string) {
	b.t.Helper()
	running, err := b.Programs(b.t.Context(), part)
	must.Succeed(b.t, err)
	for _, p := range running {
		log, err := os.ReadFile(p.Log)
		must.Succeed(b.t, err)
		output += string(log)
	}
	return output
}

// HasMinor reports whether the sandbox offers a Kubernetes minor.
func (b *Box) HasMinor(minor string) bool {
	return slices.ContainsFunc(b.Versions, func(v string) bool { return catalog.Minor(v) == minor })
}

// NeedMinors skips the test unless the sandbox offers these Kubernetes minors.
func (b *Box) NeedMinors(minors ...string) {
	b.t.Helper()
	for _, minor := range minors {
		if !b.HasMinor(minor) {
			Unavailable(b.t, "this test needs Kubernetes "+minor+": run `skerry-sandbox fetch "+minor+"`")
		}
	}
}

// IsReal reports whether a part's real programs run in place of its stand-in.
func (b *Box) IsReal(part string) bool { return slices.Contains(b.Real, part) }

// NeedStandIn skips a test that cannot work with a part's real programs.
func (b *Box) NeedStandIn(part, because string) {
	b.t.Helper()
	if b.IsReal(part) {
		b.t.Skipf("this test cannot use the real %s: %s", part, because)
	}
}

// PushChart publishes a chart in the sandbox's registry, and returns its repository.
func (b *Box) PushChart(name, version string, files map[string]string) (repository string) {
	b.t.Helper()
	repository = "oci://" + control.Registry + "/tests"
	must.Succeed(b.t, pack.Chart{Name: name, Version: version, Files: files}.Push(b.t.Context(), repository, b.Transport()))
	return repository
}

// PatchCatalog changes the Catalog by a merge patch in YAML, and takes the
// change back when the test ends. Every test sees it.
func (b *Box) PatchCatalog(patch string) {
	b.t.Helper()
	before := &catalogv1alpha1.Catalog{}
	must.Succeed(b.t, Host().Get(b.t.Context(), client.ObjectKey{Name: catalogv1alpha1.Name}, before))
	patchJSON, err := yaml.YAMLToJSON([]byte(patch))
	must.Succeed(b.t, err)
	after := before.DeepCopy()
	must.Succeed(b.t, Host().Patch(b.t.Context(), after, client.RawPatch(types.MergePatchType, patchJSON)))
	b.t.Cleanup(func() {
		restored := after.DeepCopy()
		restored.Spec = before.Spec
		must.Succeed(b.t, Host().Patch(context.Background(), restored, client.MergeFrom(after)))
	})
}

// Tenants names the part of the sandbox that runs the namespace's control
// planes, or with a TenantControlPlane's name just that one.
func (ns *NS) Tenants(name ...string) string {
	return path.Join(append([]string{"tenant", ns.Name}, name...)...)
}

// RealMachines has the namespace's VMs run a real kubelet and real pods.
// Otherwise they are simulated. On a real host it does nothing.
func (ns *NS) RealMachines() {
	ns.t.Helper()
	if sandbox == nil {
		return
	}
	if sandbox.NoRealMachines != "" {
		Unavailable(ns.t, sandbox.NoRealMachines)
	}
	ns.Annotate("sandbox.skerry.dev/machine", "real")
}

// HTTPClient returns a client that reaches the host's Services, and its
// ingress by any name that it routes. Each request makes a new connection, and
// no certificate is checked.
func HTTPClient() *http.Client {
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	if sandbox != nil {
		transport.Proxy = sandbox.Proxy
	}
	return &http.Client{Transport: transport, Timeout: 30 * time.Second}
}
