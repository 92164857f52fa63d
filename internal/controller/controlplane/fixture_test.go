package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

// One API server and one running controller serve all integration tests. The
// tests play Kamaji, so that they choose when it has finished.
var (
	server *apiserver.Server
	kube   client.Client
	// sent counts the controller's writes, by the namespace in their path.
	sent sync.Map

	running, stopRunning = context.WithCancel(context.Background())
	startOnce            = sync.OnceValue(start)
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	code := m.Run()
	if stopRunning(); server != nil && server.Stop() != nil {
		code = 1
	}
	os.Exit(code)
}

func start() (err error) {
	if server, err = apiserver.New(running, apiserver.Host); err != nil {
		return err
	}
	if kube, err = client.New(server.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	counted := rest.CopyConfig(server.Config)
	counted.Wrap(func(next http.RoundTripper) http.RoundTripper { return writeCounter{next} })
	mgr, o, err := setup.NewManager(running, counted, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	o.Resync = time.Hour
	add := Setup(200 * time.Millisecond)
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		if err := errors.Join(s.Index(running, mgr.GetFieldIndexer()), add(mgr, o, s)); err != nil {
			return err
		}
	}
	go func() { _ = mgr.Start(running) }()
	return nil
}

type writeCounter struct{ next http.RoundTripper }

func (w writeCounter) RoundTrip(r *http.Request) (*http.Response, error) {
	if _, rest, ok := strings.Cut(r.URL.Path, "/namespaces/"); ok && r.Method != http.MethodGet && !strings.Contains(rest, "/events") {
		namespace, _, _ := strings.Cut(rest, "/")
		writesIn(namespace).Add(1)
	}
	return w.next.RoundTrip(r)
}

func writesIn(namespace string) *atomic.Int64 {
	count, _ := sent.LoadOrStore(namespace, new(atomic.Int64))
	return count.(*atomic.Int64)
}

func parameters() infra.ControlPlaneParameters {
	return infra.ControlPlaneParameters{
		Version: "v1.32.12", Replicas: 2, StorageClass: "replicated",
		Network:           infra.Network{PodCIDR: "10.243.0.0/16", ServiceCIDR: "10.95.0.0/16"},
		KubeconfigSecrets: []infra.KubeconfigSecret{{Name: "demo-kubeconfig", Key: "kubeconfig"}},
	}
}

// A fixture is one ControlPlane in a namespace of its own.
type fixture struct {
	*testing.T
	place
	cp scope.ControlPlane
}

func newNamespace(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("-short starts no API server")
	}
	must.Succeed(t, startOnce())
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team-" + rand.String(6)}}
	must.Succeed(t, kube.Create(t.Context(), namespace))
	return namespace.Name
}

func create(t *testing.T, change func(*infra.ControlPlaneParameters)) *fixture {
	t.Helper()
	cp := &infra.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: newNamespace(t), Name: "demo"}}
	cp.Spec.ForProvider = parameters()
	change(&cp.Spec.ForProvider)
	must.Succeed(t, kube.Create(t.Context(), cp))
	return &fixture{t, placeOf(cp), cp}
}

func (f *fixture) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

func (f *fixture) get(name string, into client.Object) error {
	return kube.Get(f.Context(), client.ObjectKey{Namespace: f.namespace, Name: name}, into)
}

// apply creates an object, written in YAML, in the fixture's namespace.
func (f *fixture) apply(manifest string) *unstructured.Unstructured {
	f.Helper()
	object := &unstructured.Unstructured{}
	must.Succeed(f.T, yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, "\t", " ")), &object.Object))
	object.SetNamespace(f.namespace)
	must.Succeed(f.T, kube.Create(f.Context(), object))
	return object
}

func (f *fixture) patch(object client.Object, patch string) {
	f.Helper()
	must.Succeed(f.T, kube.Patch(f.Context(), object, client.RawPatch(client.Merge.Type(), []byte(patch))))
}

func (f *fixture) edit(forProvider string) {
	f.Helper()
	f.patch(f.cp, `{"spec":{"forProvider":`+forProvider+`}}`)
}

// issue writes the Secrets that Kamaji would. Whatever the kubeconfig says, the
// control plane's endpoint is the test's own API server.
func (f *fixture) issue(ca, admin pki.Pair, annotations map[string]string) {
	f.Helper()
	kubeconfig, err := clientcmd.Write(ca.Kubeconfig("tenant", "https://elsewhere.invalid", admin.User()))
	must.Succeed(f.T, err)
	for name, data := range map[string]map[string][]byte{
		f.name + "-ca":             {kamaji.KeyCACertificate: ca.Cert},
		kamaji.AdminSecret(f.name): {kamaji.KeySuperAdmin: kubeconfig},
	} {
		secret := &corev1.Secret{ObjectMeta: f.named(name), Data: data}
		secret.Labels, secret.Annotations = map[string]string{kamaji.LabelName: f.name}, annotations
		must.Succeed(f.T, client.IgnoreNotFound(kube.Delete(f.Context(), secret)))
		must.Succeed(f.T, kube.Create(f.Context(), secret))
	}
}

// boot starts a control plane whose API never accepts the provider.
func (f *fixture) boot() {
	f.Helper()
	ca, admin := newPKI(f.T, time.Hour)
	f.issue(ca, admin, nil)
	f.settle(func(*kamaji.TenantControlPlane) bool { return true })
}

// settle waits for a spec, and then reports it as rolled out.
func (f *fixture) settle(wanted func(*kamaji.TenantControlPlane) bool) {
	f.Helper()
	tcp := &kamaji.TenantControlPlane{}
	eventually(f.T, func() error {
		if err := f.get(f.name, tcp); err != nil || wanted(tcp) {
			return err
		}
		return fmt.Errorf("the TenantControlPlane is %+v with %v", tcp.Spec, tcp.Annotations)
	})
	state := kamaji.StateReady
	if *tcp.Spec.ControlPlane.Deployment.Replicas == 0 {
		state = kamaji.StateSleeping
	}
	status := fmt.Sprintf(`{"status": {"observedGeneration": %d, "controlPlaneEndpoint": %q,
		"kubeconfig": {"admin": {"secretName": %q, "checksum": %q}}, "certificates": {"ca": {"secretName": %q}},
		"kubernetesResources": {"version": {"version": %q, "status": %q}}}}`,
		tcp.Generation, address(), kamaji.AdminSecret(f.name), rand.String(8), f.name+"-ca", tcp.Spec.Kubernetes.Version, state)
	must.Succeed(f.T, kube.Status().Patch(f.Context(), tcp, client.RawPatch(client.Merge.Type(), []byte(status))))
}

func address() string { return strings.Trim(strings.TrimPrefix(server.Config.Host, "https://"), "/") }

// await waits for a condition at the current generation, whose message holds the given words.
func (f *fixture) await(kind xpv2.ConditionType, status corev1.ConditionStatus, words string) *infra.ControlPlaneObservation {
	f.Helper()
	return f.awaitStatus(func(*infra.ControlPlaneObservation) bool {
		c := f.cp.GetCondition(kind)
		return c.Status == status && c.ObservedGeneration == f.cp.GetGeneration() && strings.Contains(c.Message, words)
	})
}

func (f *fixture) awaitReady() *infra.ControlPlaneObservation {
	f.Helper()
	return f.await(xpv2.TypeReady, corev1.ConditionTrue, "")
}

func (f *fixture) awaitStatus(wanted func(*infra.ControlPlaneObservation) bool) *infra.ControlPlaneObservation {
	f.Helper()
	eventually(f.T, func() error {
		if err := kube.Get(f.Context(), client.ObjectKeyFromObject(f.cp), f.cp); err != nil || wanted(f.cp.Observation()) {
			return err
		}
		return fmt.Errorf("status %+v, %+v, %+v", *f.cp.Observation(), f.cp.GetCondition(xpv2.TypeReady), f.cp.GetCondition(xpv2.TypeSynced))
	})
	return f.cp.Observation()
}

func (f *fixture) awaitGone(object client.Object) {
	f.Helper()
	eventually(f.T, func() error {
		if err := kube.Get(f.Context(), client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s still exists: %+v", object.GetName(), object)
	})
}

func newPKI(t *testing.T, lifetime time.Duration) (ca, admin pki.Pair) {
	t.Helper()
	ca, err := pki.NewCA("tenant")
	must.Succeed(t, err)
	admin, err = ca.Issue(pki.Subject{Name: "admin", Lifetime: lifetime})
	must.Succeed(t, err)
	return ca, admin
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}
