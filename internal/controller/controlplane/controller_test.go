package controlplane

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/must"
)

func unchanged(*infra.ControlPlaneParameters) {}

func (f *fixture) awaitPublished(server string, ca []byte) {
	f.Helper()
	eventually(f.T, func() error {
		secret := &corev1.Secret{}
		if err := f.get("demo-kubeconfig", secret); err != nil {
			return err
		}
		config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"])
		if err == nil && (config.Host != server || (ca != nil && !bytes.Equal(config.CAData, ca))) {
			return fmt.Errorf("the kubeconfig is for %s; want %s and the current CA", config.Host, server)
		}
		return err
	})
}

func TestAControlPlaneWritesNothingAtRestAndUndoesEdits(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) {
		p.Host, p.IngressHosts = "api.rest.example.com", []infra.Hostname{"*.apps.rest.example.com"}
	})
	f.await(xpv2.TypeReady, corev1.ConditionFalse, "Kamaji is starting")
	f.boot()
	status := f.awaitReady()
	if status.Version != "v1.32.12" || status.NodeVersion != "v1.32.12" || !status.Serving || status.InternalEndpoint != address() {
		t.Errorf("status = %+v", status)
	}
	f.awaitPublished("https://api.rest.example.com:443", nil)

	// Each new annotation forces a reconcile.
	for i := 0; ; i++ {
		before := writesIn(f.namespace).Load()
		f.patch(f.cp, fmt.Sprintf(`{"metadata":{"annotations":{"poke":"%d"}}}`, i))
		if time.Sleep(recheck + time.Second); writesIn(f.namespace).Load() == before {
			break
		} else if i == 10 {
			t.Fatal("every reconcile writes")
		}
	}

	f.patch(&corev1.Secret{ObjectMeta: f.named("demo-kubeconfig")}, `{"stringData":{"kubeconfig":"edited"}}`)
	f.awaitPublished("https://api.rest.example.com:443", nil)
	f.patch(&kamaji.TenantControlPlane{ObjectMeta: f.named(f.name)}, `{"spec":{"controlPlane":{"deployment":{"replicas":7}}}}`)
	f.settle(func(tcp *kamaji.TenantControlPlane) bool { return *tcp.Spec.ControlPlane.Deployment.Replicas == 2 })
	policy := &networkingv1.NetworkPolicy{ObjectMeta: f.meta(partIsolation)}
	must.Succeed(t, kube.Delete(t.Context(), policy))
	eventually(t, func() error { return f.get(policy.Name, policy) })
}

func TestWhatIsNoLongerAskedForIsRemoved(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) { p.Host = "api.removed.example.com" })
	f.boot()
	f.awaitReady()
	f.edit(`{"host": null, "storageClass": null}`)
	f.settle(func(tcp *kamaji.TenantControlPlane) bool { return len(tcp.Spec.NetworkProfile.CertSANs) == 0 })
	f.awaitReady()
	f.awaitPublished("https://"+address(), nil)
	f.awaitGone(&networkingv1.Ingress{ObjectMeta: f.meta(partAPI)})
	f.awaitGone(&appsv1.Deployment{ObjectMeta: f.meta(partStorage)})
}

func TestAClusterScopedControlPlaneLivesInItsTargetNamespace(t *testing.T) {
	t.Parallel()
	namespace := newNamespace(t)
	cp := &clusterinfra.ControlPlane{ObjectMeta: metav1.ObjectMeta{Name: "9." + strings.Repeat("long.", 20) + namespace}}
	cp.Spec.TargetNamespace, cp.Spec.ForProvider = namespace, parameters()
	must.Succeed(t, kube.Create(t.Context(), cp))
	f := &fixture{t, placeOf(cp), cp}
	f.boot()
	f.awaitReady()
	f.awaitPublished("https://"+address(), nil)
	must.Succeed(t, kube.Delete(t.Context(), cp))
	f.awaitGone(cp)
}

func TestAHostNameHasOneOwnerAndPassesOnWhenFreed(t *testing.T) {
	t.Parallel()
	first := create(t, func(p *infra.ControlPlaneParameters) { p.IngressHosts = []infra.Hostname{"*.shared.example.com"} })
	first.await(infra.TypeHostsOwned, corev1.ConditionTrue, "")
	second := create(t, func(p *infra.ControlPlaneParameters) { p.Host = "api.shared.example.com" })
	second.boot()
	second.await(infra.TypeHostsOwned, corev1.ConditionFalse, first.namespace)
	second.await(xpv2.TypeReady, corev1.ConditionFalse, "choose another host name")
	second.awaitPublished("https://"+address(), nil)
	if err := second.get(second.name+"-api", &networkingv1.Ingress{}); err == nil {
		t.Error("the later claim has a route")
	}

	must.Succeed(t, kube.Delete(t.Context(), first.cp))
	second.await(infra.TypeHostsOwned, corev1.ConditionTrue, "")
	second.awaitPublished("https://api.shared.example.com:443", nil)
}

func TestAHostNameStaysClaimedUntilItsRouteIsGone(t *testing.T) {
	t.Parallel()
	ask := func(p *infra.ControlPlaneParameters) { p.Host = "api.lingers.example.com" }
	first := create(t, ask)
	first.boot()
	first.awaitReady()
	route := &networkingv1.Ingress{ObjectMeta: first.meta(partAPI)}
	first.patch(route, `{"metadata": {"finalizers": ["example.com/slow"]}}`)
	first.edit(`{"host": null}`)
	first.settle(func(tcp *kamaji.TenantControlPlane) bool { return len(tcp.Spec.NetworkProfile.CertSANs) == 0 })

	second := create(t, ask)
	second.await(infra.TypeHostsOwned, corev1.ConditionFalse, first.namespace)
	first.patch(route, `{"metadata": {"finalizers": null}}`)
	second.await(infra.TypeHostsOwned, corev1.ConditionTrue, "")
}

func TestTheHostsOwnNamesAndSecretsAreLeftAlone(t *testing.T) {
	t.Parallel()
	f := create(t, func(p *infra.ControlPlaneParameters) { p.KubeconfigSecrets = nil })
	f.boot()
	theirs := &corev1.Secret{ObjectMeta: f.named("theirs"), Data: map[string][]byte{"kubeconfig": []byte("precious")}}
	must.Succeed(t, kube.Create(t.Context(), theirs))
	must.Succeed(t, kube.Create(t.Context(), &networkingv1.Ingress{
		ObjectMeta: f.named("grafana"),
		Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{Host: "grafana.example.com"}}},
	}))
	f.awaitReady()
	f.edit(`{"ingressHosts": ["grafana.example.com"], "kubeconfigSecrets": [{"name": "theirs", "key": "kubeconfig"}]}`)
	f.await(xpv2.TypeReady, corev1.ConditionFalse, "Secret theirs has another owner")
	if status := f.await(infra.TypeHostsOwned, corev1.ConditionFalse, "Ingress of the host itself"); len(status.RoutedHosts)+len(status.KubeconfigSecrets) > 0 {
		t.Errorf("status = %+v; want no route and no Secret", status)
	}
	must.Succeed(t, kube.Delete(t.Context(), f.cp))
	f.awaitGone(f.cp)
	if must.Succeed(t, f.get("theirs", theirs)); string(theirs.Data["kubeconfig"]) != "precious" {
		t.Error("the Secret was overwritten")
	}
}

func TestARefusedWriteIsNotReportedAsReady(t *testing.T) {
	t.Parallel()
	f := create(t, unchanged)
	f.boot()
	f.awaitReady()
	f.edit(`{"kubeconfigSecrets": [{"name": "other", "key": "not a key"}]}`)
	f.await(xpv2.TypeSynced, corev1.ConditionFalse, "the host refuses Secret other")
	f.await(xpv2.TypeReady, corev1.ConditionFalse, "being applied")
}

func TestANewCAReachesTheKubeconfigAndTheHelpers(t *testing.T) {
	t.Parallel()
	f := create(t, unchanged)
	f.boot()
	before := *f.awaitReady()

	ca, admin := newPKI(t, 48*time.Hour)
	f.issue(ca, admin, map[string]string{kamaji.AnnotationRotate: "2026-01-01T00:00:00Z"})
	f.settle(func(*kamaji.TenantControlPlane) bool { return true })
	f.awaitPublished("https://"+address(), ca.Cert)
	after := f.awaitStatus(func(s *infra.ControlPlaneObservation) bool { return s.CACertHash != before.CACertHash })
	if leaf, _ := admin.Leaf(); !after.CertificatesExpire.Time.Equal(leaf.NotAfter) {
		t.Errorf("certificatesExpire = %v; want %v", after.CertificatesExpire, leaf.NotAfter)
	}
	eventually(t, func() error {
		helper := &appsv1.Deployment{}
		if err := f.get(f.name+"-csi", helper); err != nil || strings.Contains(fmt.Sprint(helper.Spec.Template.Annotations), after.CredentialsRevision) {
			return err
		}
		return fmt.Errorf("the CSI controller was not restarted: %v", helper.Spec.Template.Annotations)
	})
}

func TestAnUpgradeVisitsEachMinorAndTellsPoolsLast(t *testing.T) {
	t.Parallel()
	f := create(t, unchanged)
	f.boot()
	f.awaitReady()
	f.edit(`{"version": "v1.35.1"}`)
	for _, version := range []string{"v1.33.8", "v1.34.4", "v1.35.1"} {
		if status := f.await(xpv2.TypeReady, corev1.ConditionFalse, "rolling out "+version); status.NodeVersion != "v1.32.12" {
			t.Errorf("at %s pools were told to run %s", version, status.NodeVersion)
		}
		f.settle(func(tcp *kamaji.TenantControlPlane) bool { return tcp.Spec.Kubernetes.Version == version })
	}
	if status := f.awaitReady(); status.Version != "v1.35.1" || status.NodeVersion != "v1.35.1" {
		t.Errorf("status = %+v", status)
	}
}

func TestAnObservedControlPlaneIsReportedButNotChanged(t *testing.T) {
	t.Parallel()
	f := create(t, unchanged)
	f.boot()
	f.awaitReady()
	f.patch(f.cp, `{"spec":{"managementPolicies":["Observe"],"forProvider":{"replicas":5}}}`)
	f.await(xpv2.TypeReady, corev1.ConditionFalse, "being applied")
	must.Succeed(t, kube.Delete(t.Context(), f.cp))
	f.awaitGone(f.cp)
	tcp := &kamaji.TenantControlPlane{}
	if must.Succeed(t, f.get(f.name, tcp)); *tcp.Spec.ControlPlane.Deployment.Replicas != 2 {
		t.Error("the TenantControlPlane was changed")
	}
}

func TestAnAddonsHostsAreRouted(t *testing.T) {
	t.Parallel()
	f := create(t, unchanged)
	addon := f.apply(`{apiVersion: infra.m.skerry.dev/v1alpha1, kind: Addon,
	  metadata: {name: ml, annotations: {skerry.dev/routed-hosts: "a.ml.example.com, b.ml.example.com"}},
	  spec: {forProvider: {controlPlane: demo, releaseName: ml, namespace: ml, chart: {repository: "oci://charts.example.com/ml", name: ml, version: 1.0.0}}}}`)
	f.awaitStatus(func(s *infra.ControlPlaneObservation) bool {
		return slices.Equal(s.RoutedHosts, []string{"a.ml.example.com", "b.ml.example.com"})
	})
	must.Succeed(t, kube.Delete(t.Context(), addon))
	f.awaitGone(&networkingv1.Ingress{ObjectMeta: f.meta(partIngress)})

	// An admin's Addon is cluster-scoped, and this one counts only while it holds its claim.
	admins := f.apply(`{apiVersion: infra.skerry.dev/v1alpha1, kind: Addon, metadata: {name: ml, annotations: {skerry.dev/routed-hosts: c.ml.example.com}},
	  spec: {targetNamespace: default, forProvider: {controlPlane: demo, controlPlaneNamespace: ` + f.namespace + `, claim: {name: MLCluster, holder: ml},
	    releaseName: ml, namespace: ml, chart: {repository: "oci://charts.example.com/ml", name: ml, version: 1.0.0}}}}`)
	setState := func(state infra.AddonState) {
		must.Succeed(t, kube.Status().Patch(t.Context(), admins, client.RawPatch(client.Merge.Type(), fmt.Appendf(nil, `{"status":{"atProvider":{"state":%q}}}`, state))))
	}
	setState(infra.AddonReady)
	f.awaitStatus(func(s *infra.ControlPlaneObservation) bool {
		return slices.Equal(s.RoutedHosts, []string{"c.ml.example.com"})
	})
	setState(infra.AddonConflict)
	f.awaitGone(&networkingv1.Ingress{ObjectMeta: f.meta(partIngress)})
}
