package e2e

import (
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func awaitHibernated(t *testing.T, ns *harness.NS, cluster *unstructured.Unstructured) {
	t.Helper()
	harness.Eventually(t, "the cluster to sleep", func() error {
		if status := ns.Status(cluster); status.Phase != v1alpha1.ClusterHibernated {
			return fmt.Errorf("it is %s: %s", status.Phase, status.Message)
		}
		return nil
	})
}

func hibernationIsRefusedOrMakesARoundTrip(t *testing.T, ns *harness.NS, kc *unstructured.Unstructured) {
	tenant := ns.Tenant("demo")
	data := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kept"}}
	guard := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "policy"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "guard.example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "policy", Name: "guard"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods", "nodes"}},
			}},
		}},
	}
	for _, object := range []client.Object{data, guard} {
		if err := tenant.Create(t.Context(), object); err != nil {
			t.Fatal(err)
		}
	}

	ns.Patch(kc, "spec: {hibernation: {enabled: true}}")
	awaitWords(t, ns, kc, "guard.example.com")
	tenant.WaitNodes(t, 1)

	if err := tenant.Delete(t.Context(), guard); err != nil {
		t.Fatal(err)
	}
	awaitHibernated(t, ns, kc)
	tcp := &kamaji.TenantControlPlane{}
	if ns.Get(controlPlaneBehind(t, ns, "demo").Name, tcp); tcp.Status.Kubernetes.Version.Status != kamaji.StateSleeping || len(ns.VMs()) > 0 {
		t.Errorf("the control plane is %s, beside %d VMs", tcp.Status.Kubernetes.Version.Status, len(ns.VMs()))
	}

	ns.Patch(kc, "spec: {hibernation: {enabled: false}}")
	ns.WaitReady(kc)
	tenant = ns.Tenant("demo")
	tenant.WaitNodes(t, 1)
	if err := tenant.Get(t.Context(), client.ObjectKeyFromObject(data), data); err != nil {
		t.Errorf("the cluster's data did not stay: %v", err)
	}
}
