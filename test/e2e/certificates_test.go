package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kamaji"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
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
	mend := breakTunnel(t, ns, cp.Name)
	awaitTunnel(corev1.ConditionFalse)
	tenant.WaitNodes(t, 1)
	mend()
	awaitTunnel(corev1.ConditionTrue)
}

// Only the long tests build Konnectivity. In the others a silent kubelet plays a broken tunnel.
func useTunnel(t *testing.T, ns *harness.NS) {
	if long {
		ns.Annotate(standin.AnnotationKonnectivity, harness.Sandbox(t).Tool(programs.Konnectivity))
	}
}

func breakTunnel(t *testing.T, ns *harness.NS, controlPlane string) (mend func()) {
	if !long {
		ns.Annotate(kubevirt.KnobTunnel, "down")
		return func() { ns.Annotate(kubevirt.KnobTunnel, "up") }
	}
	box, agent := harness.Sandbox(t), ns.Tenants(controlPlane, standin.AgentProcess)
	box.Stop(agent)
	return func() { box.Start(agent) }
}
