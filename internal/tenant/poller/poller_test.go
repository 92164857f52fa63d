package poller

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/tenant"
	"github.com/skerry-dev/skerry/test/must"
)

// A fakeTenant is an API that gives a set response for the last part of each path.
type fakeTenant struct {
	*tenant.Cluster

	mu sync.Mutex
	// responses holds a list or a status code. The default is an empty list.
	responses map[string]any
	requests  map[string]int
}

// hang, as a response, is none.
const hang = -1

func (f *fakeTenant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	f.mu.Lock()
	response := f.responses[name]
	f.requests[name]++
	f.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch code, isCode := response.(int); {
	case code == hang || r.URL.Query().Has("watch"):
		<-r.Context().Done()
	case isCode:
		w.WriteHeader(code)
	case response == nil:
		_, _ = fmt.Fprint(w, "{}")
	default:
		_ = json.NewEncoder(w).Encode(response)
	}
}

func (f *fakeTenant) respond(name string, response any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.responses[name] = response
}

func (f *fakeTenant) count(name string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.requests[name]
}

// awaitMore waits for n more requests.
func (f *fakeTenant) awaitMore(t *testing.T, name string, n int) {
	t.Helper()
	want := f.count(name) + n
	must.Eventually(t, func() error {
		if got := f.count(name); got < want {
			return fmt.Errorf("%s was requested %d times, want %d", name, got, want)
		}
		return nil
	})
}

// oneSecret is a host that holds only a tenant's credentials.
type oneSecret struct {
	client.Client
	kubeconfig []byte
}

func (s oneSecret) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	into.(*corev1.Secret).Data = map[string][]byte{tenant.CredentialsKey: s.kubeconfig}
	return nil
}

func newTenant(t *testing.T, ready corev1.ConditionStatus) *fakeTenant {
	node := corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker"}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready}}
	f := &fakeTenant{responses: map[string]any{"nodes": corev1.NodeList{Items: []corev1.Node{node}}}, requests: map[string]int{}}
	server := httptest.NewTLSServer(f)
	t.Cleanup(server.Close)

	ca := pki.Pair{Cert: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	kubeconfig, err := clientcmd.Write(ca.Kubeconfig("tenant", server.URL, &clientcmdapi.AuthInfo{Token: "unused"}))
	must.Succeed(t, err)
	controlPlane := &infra.ControlPlane{}
	*controlPlane.Observation() = infra.ControlPlaneObservation{InternalEndpoint: server.Listener.Addr().String(), CredentialsSecret: "admin", Serving: true}
	f.Cluster, err = tenant.NewPool(t.Context()).Connect(t.Context(), &host.Host{Live: oneSecret{kubeconfig: kubeconfig}}, controlPlane)
	must.Succeed(t, err)
	must.Eventually(t, func() error { _, err := f.Nodes(); return err })
	return f
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

func start(t *testing.T, interval time.Duration) (*Poller, queue) {
	poller, wakes := New(interval), workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	t.Cleanup(wakes.ShutDown)
	must.Succeed(t, poller.Start(t.Context(), wakes))
	return poller, wakes
}

// awaitWake takes the next request from the controller's queue.
func awaitWake(t *testing.T, wakes queue) client.ObjectKey {
	t.Helper()
	must.Eventually(t, func() error {
		if wakes.Len() == 0 {
			return errors.New("the controller was not woken")
		}
		return nil
	})
	request, _ := wakes.Get()
	wakes.Done(request)
	return request.NamespacedName
}

var shop = client.ObjectKey{Namespace: "team", Name: "shop"}

func ingressFor(hosts ...string) networkingv1.IngressList {
	var ingress networkingv1.Ingress
	for _, name := range hosts {
		ingress.Spec.Rules = append(ingress.Spec.Rules, networkingv1.IngressRule{Host: name})
	}
	return networkingv1.IngressList{Items: []networkingv1.Ingress{ingress}}
}

func TestOnlyAChangedAnswerWakesTheController(t *testing.T) {
	f := newTenant(t, corev1.ConditionTrue)
	poller, wakes := start(t, time.Millisecond)
	question := Question{Cluster: f.Cluster, Wildcards: []string{"*.example.com"}}
	if answer := poller.Ask(shop, question); answer != nil {
		t.Fatalf("the first call has the answer %+v", answer)
	}
	awaitWake(t, wakes)
	if f.awaitMore(t, "ingresses", 3); wakes.Len() > 0 {
		t.Error("an unchanged answer woke the controller")
	}

	f.respond("ingresses", ingressFor("a.example.com", "a.example.org"))
	awaitWake(t, wakes)
	if hosts := poller.Ask(shop, question).Hosts; !slices.Equal(hosts, []string{"a.example.com"}) {
		t.Errorf("the hosts are %v", hosts)
	}

	f.respond("ingresses", http.StatusInternalServerError)
	awaitWake(t, wakes)
	if answer := poller.Ask(shop, question); answer != nil {
		t.Errorf("a failed poll leaves the answer %+v", answer)
	}
}

func TestAFailedPollIsRetriedBeforeTheInterval(t *testing.T) {
	f := newTenant(t, corev1.ConditionTrue)
	poller, wakes := start(t, time.Hour)
	f.respond("clusterrolebindings", http.StatusInternalServerError)
	poller.Ask(shop, Question{Cluster: f.Cluster})
	f.awaitMore(t, "clusterrolebindings", 1)
	f.respond("clusterrolebindings", nil)
	awaitWake(t, wakes)
}

func TestANewQuestionOrARepeatDropsTheAnswer(t *testing.T) {
	f := newTenant(t, corev1.ConditionTrue)
	poller, wakes := start(t, time.Hour)
	poller.Ask(shop, Question{Cluster: f.Cluster})
	awaitWake(t, wakes)

	question := Question{Cluster: f.Cluster, Bindings: true}
	if answer := poller.Ask(shop, question); answer != nil {
		t.Errorf("another question gets the old answer %+v", answer)
	}
	awaitWake(t, wakes)
	f.respond("clusterrolebindings", rbacv1.ClusterRoleBindingList{Items: []rbacv1.ClusterRoleBinding{{}}})
	poller.Repeat(shop)
	if answer := poller.Ask(shop, question); answer != nil && len(answer.Bindings) == 0 {
		t.Error("the answer from before the write is still served")
	}
	awaitWake(t, wakes)
	if bindings := poller.Ask(shop, question).Bindings; len(bindings) != 1 {
		t.Errorf("the bindings are %v", bindings)
	}
}

func TestAHangingTenantDelaysNoOtherAndAForgottenOneIsLeftAlone(t *testing.T) {
	hanging, healthy := newTenant(t, corev1.ConditionTrue), newTenant(t, corev1.ConditionTrue)
	poller, wakes := start(t, time.Millisecond)
	hanging.respond("clusterrolebindings", hang)
	poller.Ask(client.ObjectKey{Name: "hangs"}, Question{Cluster: hanging.Cluster})
	poller.Ask(shop, Question{Cluster: healthy.Cluster})
	if woken := awaitWake(t, wakes); woken != shop {
		t.Errorf("%s was woken", woken)
	}

	poller.Forget(shop)
	before := healthy.count("healthz")
	time.Sleep(200 * time.Millisecond)
	// One request may have been under way.
	if polls := healthy.count("healthz") - before; polls > 1 {
		t.Errorf("a forgotten tenant was polled %d more times", polls)
	}
}

func TestTheTunnelIsDownAfterTwoFailedProbes(t *testing.T) {
	f := newTenant(t, corev1.ConditionTrue)
	poll := &asker{Question: Question{Cluster: f.Cluster}}
	for i, step := range []struct {
		kubelet int
		want    Tunnel
	}{
		{http.StatusServiceUnavailable, TunnelUnknown},
		{http.StatusOK, TunnelUp},
		{http.StatusServiceUnavailable, TunnelUp},
		{http.StatusUnauthorized, TunnelDown},
		// The kubelet was reached and knows the caller.
		{http.StatusForbidden, TunnelUp},
	} {
		f.respond("healthz", step.kubelet)
		if got := poll.ask(t.Context()).Tunnel; got != step.want {
			t.Errorf("probe %d: status %d gives tunnel state %d, want %d", i, step.kubelet, got, step.want)
		}
	}

	f = newTenant(t, corev1.ConditionFalse)
	if got := (&asker{Question: Question{Cluster: f.Cluster}}).ask(t.Context()).Tunnel; got != TunnelUnknown || f.count("healthz") > 0 {
		t.Errorf("with no Ready node the tunnel state is %d, after %d probes", got, f.count("healthz"))
	}
}

func TestBindingsAreListedUntilNoneIsLeft(t *testing.T) {
	f := newTenant(t, corev1.ConditionTrue)
	poll := &asker{Question: Question{Cluster: f.Cluster}}
	f.respond("clusterrolebindings", rbacv1.ClusterRoleBindingList{Items: []rbacv1.ClusterRoleBinding{{}}})
	if left := poll.ask(t.Context()).Bindings; len(left) != 1 {
		t.Errorf("a cluster that no longer has OIDC reports the bindings %v", left)
	}
	f.respond("clusterrolebindings", nil)
	for range 3 {
		poll.ask(t.Context())
	}
	if lists := f.count("clusterrolebindings"); lists != 2 {
		t.Errorf("the bindings were listed %d times, want 2", lists)
	}
}

func TestHostsAreCappedAndABlockingWebhookIsNamed(t *testing.T) {
	f := newTenant(t, corev1.ConditionTrue)
	var hosts []string
	for i := range MaxHosts + 1 {
		hosts = append(hosts, fmt.Sprintf("h%d.example.com", i))
	}
	f.respond("ingresses", ingressFor(hosts...))
	f.respond("validatingwebhookconfigurations", admissionv1.ValidatingWebhookConfigurationList{Items: []admissionv1.ValidatingWebhookConfiguration{{
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "guard.example.com", FailurePolicy: new(admissionv1.Fail),
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "policy", Name: "guard"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
			}},
		}},
	}}})
	answer := (&asker{Question: Question{Cluster: f.Cluster, Wildcards: []string{"*.example.com"}, Webhooks: true}}).ask(t.Context())
	if len(answer.Hosts) != MaxHosts || !strings.Contains(answer.Blocker, "guard.example.com") {
		t.Errorf("got %d hosts and the blocker %q", len(answer.Hosts), answer.Blocker)
	}
}
