package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kamaji"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

func aNewCAReachesEveryClientAndABrokenTunnelShows(t *testing.T, ns *harness.NS, kc *unstructured.Unstructured) {
	cp, before, firstVM := controlPlaneBehind(t, ns, "demo"), ns.Tenant("demo").Config.CAData, ns.VMs()[0].Name
	awaitTunnel := func(want corev1.ConditionStatus) {
		t.Helper()
		harness.Eventually(t, "the tunnel's condition", func() error {
			ns.Get(cp.Name, cp)
			warned := strings.Contains(fmt.Sprint(ns.Status(kc).Warnings), "cannot reach the kubelets")
			if got := cp.GetCondition(infra.TypeTunnel).Status; got != want || warned != (want == corev1.ConditionFalse) {
				return fmt.Errorf("it is %s, and the cluster warns: %t", got, warned)
			}
			return nil
		})
	}
	awaitTunnel(corev1.ConditionTrue)

	ns.Patch(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: cp.Name + "-ca"}}, `metadata: {annotations: {`+kamaji.AnnotationRotate+`: ""}}`)
	harness.Eventually(t, "the node to be replaced", func() error {
		if vms := ns.VMs(); len(vms) != 1 || vms[0].Name == firstVM {
			return errors.New("the first VM is still there")
		}
		return nil
	})
	// An addon shows that the provider's Helm client has followed.
	ns.Patch(kc, "spec: {addons: {certManager: {enabled: true}}}")
	ns.WaitReady(kc)
	tenant := ns.Tenant("demo")
	if tenant.WaitNodes(t, 1); bytes.Equal(tenant.Config.CAData, before) {
		t.Error("the published kubeconfig has the earlier CA")
	}

	awaitTunnel(corev1.ConditionTrue)
	restore := breakTunnel(t, ns, cp.Name)
	awaitTunnel(corev1.ConditionFalse)
	tenant.WaitNodes(t, 1)
	restore()
	awaitTunnel(corev1.ConditionTrue)
}

// useTunnel gives the namespace's clusters the real Konnectivity. The real Kamaji runs its agents as pods.
func useTunnel(t *testing.T, ns *harness.NS) {
	if box := harness.Sandbox(t); box.IsReal(control.Kamaji) {
		ns.RealMachines()
	} else {
		ns.Annotate(standin.AnnotationKonnectivity, box.Tool(programs.Konnectivity))
	}
}

func breakTunnel(t *testing.T, ns *harness.NS, controlPlane string) (restore func()) {
	box, agent := harness.Sandbox(t), ns.Tenants(controlPlane, standin.AgentProcess)
	if !box.IsReal(control.Kamaji) {
		box.Stop(agent)
		return func() { box.Start(agent) }
	}
	// Paused, Kamaji does not bring the agents back.
	tcp := &kamaji.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: controlPlane}}
	ns.Patch(tcp, `metadata: {annotations: {kamaji.clastix.io/paused: "true"}}`)
	tenant, agents := ns.Tenant("demo"), &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "konnectivity-agent"}}
	must.Succeed(t, tenant.Delete(t.Context(), agents))
	return func() { ns.Patch(tcp, `metadata: {annotations: {kamaji.clastix.io/paused: null}}`) }
}
