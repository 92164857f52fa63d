package addon_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/pack"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

const timeout = 90 * time.Second

// A team is a namespace on the host with a ControlPlane named cluster, and a
// namespace in the target for its releases.
type team struct {
	*testing.T
	home, apps   string
	controlPlane *infra.ControlPlane
}

func newTeam(t *testing.T) *team {
	t.Helper()
	t.Parallel()
	id := rand.String(8)
	tm := &team{T: t, home: "team-" + id, apps: "apps-" + id}
	tm.must(kube.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tm.home}}))
	tm.secret("credentials", tenant.CredentialsKey, string(server.Kubeconfig))

	tm.controlPlane = &infra.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: tm.home, Name: "cluster"}}
	tm.controlPlane.Spec.ForProvider = infra.ControlPlaneParameters{
		Version: "v1.34.3", Network: infra.Network{PodCIDR: "10.243.0.0/16", ServiceCIDR: "10.95.0.0/16"},
	}
	tm.must(kube.Create(t.Context(), tm.controlPlane))
	address, err := url.Parse(server.Config.Host)
	tm.must(err)
	tm.observeControlPlane(func(seen *infra.ControlPlaneObservation) {
		*seen = infra.ControlPlaneObservation{Version: "v1.34.3", Serving: true, InternalEndpoint: address.Host, CredentialsSecret: "credentials"}
	})
	return tm
}

func (tm *team) must(err error) {
	tm.Helper()
	if err != nil {
		tm.Fatal(err)
	}
}

func (tm *team) observeControlPlane(change func(*infra.ControlPlaneObservation)) {
	tm.Helper()
	change(tm.controlPlane.Observation())
	tm.must(kube.Status().Update(tm.Context(), tm.controlPlane))
}

// apply writes an object, in which HOME, APPS and REPO stand for the team's
// namespaces and the chart repository.
func (tm *team) apply(manifest string) {
	tm.Helper()
	manifest = strings.NewReplacer("HOME", tm.home, "APPS", tm.apps, "REPO", repository+"/"+tm.home).Replace(manifest)
	o := &unstructured.Unstructured{}
	tm.must(yaml.Unmarshal([]byte(manifest), o))
	tm.must(kube.Apply(tm.Context(), client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("test"), client.ForceOwnership))
}

func (tm *team) secret(name, key, value string) {
	tm.Helper()
	tm.apply(fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: HOME, name: %s}, stringData: {%s: %q}}", name, key, value))
}

// addon applies an Addon of the team's cluster, named like its release. The
// parameters are the inside of a YAML flow mapping.
func (tm *team) addon(name, parameters string) *infra.Addon {
	tm.Helper()
	return tm.addonFor(name, name, "controlPlane: cluster, "+parameters)
}

func (tm *team) addonFor(name, release, parameters string) *infra.Addon {
	tm.Helper()
	tm.apply(fmt.Sprintf(`{apiVersion: infra.m.skerry.dev/v1alpha1, kind: Addon, metadata: {namespace: HOME, name: %s},
  spec: {forProvider: {namespace: APPS, releaseName: %s, %s}}}`, name, release, parameters))
	return &infra.Addon{ObjectMeta: metav1.ObjectMeta{Namespace: tm.home, Name: name}}
}

// push publishes a chart, and returns the parameter that names it.
func (tm *team) push(name, version string, files map[string]string) string {
	tm.Helper()
	tm.must(pack.Chart{Name: name, Version: version, Files: files}.Push(tm.Context(), repository+"/"+tm.home, nil))
	return fmt.Sprintf("chart: {repository: 'REPO', name: %s, version: %s}", name, version)
}

// settings publishes a chart whose ConfigMap, named like the release, holds its values.
func (tm *team) settings() string {
	return tm.push("settings", "1.0.0", map[string]string{
		"values.yaml":           "{colour: grey, size: small}",
		"templates/values.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {{ toJson .Values }} }",
	})
}

func (tm *team) eventually(check func() error) {
	tm.Helper()
	for deadline := time.Now().Add(timeout); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			tm.Fatal(err)
		}
	}
}

// await waits for a state of the current spec, with a message that holds the words.
func (tm *team) await(a scope.Addon, state infra.AddonState, words ...string) string {
	tm.Helper()
	tm.eventually(func() error {
		if err := kube.Get(tm.Context(), client.ObjectKeyFromObject(a), a); err != nil {
			return err
		}
		ready := a.GetCondition(xpv2.TypeReady)
		ok := a.Observation().State == state && ready.ObservedGeneration == a.GetGeneration() &&
			(ready.Status == corev1.ConditionTrue) == (state == infra.AddonReady)
		for _, word := range words {
			ok = ok && strings.Contains(ready.Message, word)
		}
		if !ok {
			return fmt.Errorf("%s is %s (%s; %s), want %s %q", a.GetName(), a.Observation().State, ready.Message,
				a.GetCondition(xpv2.TypeSynced).Message, state, words)
		}
		return nil
	})
	return a.GetCondition(xpv2.TypeReady).Message
}

// poke has an Addon looked at, as the resync would.
func (tm *team) poke(a scope.Addon) {
	tm.Helper()
	tm.patch(a, fmt.Sprintf(`{"metadata":{"annotations":{"poked":%q}}}`, rand.String(8)))
}

func (tm *team) patch(o client.Object, patch string) {
	tm.Helper()
	tm.must(kube.Patch(tm.Context(), o, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (tm *team) remove(a scope.Addon) {
	tm.Helper()
	tm.must(kube.Delete(tm.Context(), a))
	tm.awaitGone(a)
}

func (tm *team) awaitGone(o client.Object) {
	tm.Helper()
	tm.eventually(func() error {
		if err := kube.Get(tm.Context(), client.ObjectKeyFromObject(o), o); !kerrors.IsNotFound(err) {
			return cmp.Or(err, fmt.Errorf("%s is still there: %+v", o.GetName(), o))
		}
		return nil
	})
}

// get reads an object of the releases' namespace, and reports whether it exists.
func (tm *team) get(name string, into client.Object) bool {
	tm.Helper()
	err := kube.Get(tm.Context(), client.ObjectKey{Namespace: tm.apps, Name: name}, into)
	tm.must(client.IgnoreNotFound(err))
	return err == nil
}

// setting returns a key of a ConfigMap in the releases' namespace, or "".
func (tm *team) setting(name, key string) string {
	tm.Helper()
	configMap := &corev1.ConfigMap{}
	tm.get(name, configMap)
	return configMap.Data[key]
}

func (tm *team) wantSetting(name, key, want string) {
	tm.Helper()
	if got := tm.setting(name, key); got != want {
		tm.Errorf("%s of ConfigMap %s is %q, want %q", key, name, got, want)
	}
}

func (tm *team) awaitSetting(name, key, want string) {
	tm.Helper()
	tm.eventually(func() error {
		if got := tm.setting(name, key); got != want {
			return fmt.Errorf("%s of ConfigMap %s is %q, want %q", key, name, got, want)
		}
		return nil
	})
}

// proxy puts a handler in front of the target, and returns the parameter that
// leads an Addon there. The handler reports whether to pass a request on.
func (tm *team) proxy(name string, pass func(*http.Request) bool) string {
	tm.Helper()
	address, err := url.Parse(server.Config.Host)
	tm.must(err)
	onward := httputil.NewSingleHostReverseProxy(address)
	onward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	onward.Transport, err = rest.TransportFor(server.Config)
	tm.must(err)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pass(r) {
			onward.ServeHTTP(w, r)
		}
	}))
	tm.Cleanup(func() { front.CloseClientConnections(); front.Close() })
	tm.secret(name, "config", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c,
 clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}]}`, front.URL))
	return fmt.Sprintf("kubeconfigSecretRef: {name: %s, key: config}", name)
}

func keyOf(o client.Object) client.ObjectKey { return client.ObjectKeyFromObject(o) }

func (tm *team) awaitRevision(a scope.Addon, revision int32) {
	tm.Helper()
	tm.eventually(func() error {
		if tm.await(a, infra.AddonReady); a.Observation().Revision != revision {
			return fmt.Errorf("%s is at revision %d, want %d", a.GetName(), a.Observation().Revision, revision)
		}
		return nil
	})
}

func completed(job *batchv1.Job) *batchv1.Job {
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue},
		{Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
	}}
	return job
}
