package e2e

import (
	"fmt"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// It goes on to v1.35 and v1.36 if the sandbox has those.
func TestAnUpgradeVisitsEveryMinorAndReplacesNodesOnce(t *testing.T) {
	harness.Long(t)
	parallel(t)
	box, steps := harness.Sandbox(t), []string{"v1.33", "v1.34"}
	box.NeedMinors("v1.32", "v1.33", "v1.34")
	for _, minor := range []string{"v1.35", "v1.36"} {
		if !box.HasMinor(minor) {
			break
		}
		steps = append(steps, minor)
	}
	newest := steps[len(steps)-1]
	ns := harness.Namespace(t)
	kc := ns.Cluster("demo", "version: v1.32\n"+singleNode)
	ns.WaitReady(kc)
	tcp := &kamaji.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: controlPlaneBehind(t, ns, "demo").Name}}

	ns.Patch(kc, "spec: {version: "+newest+"}")
	var visited []string
	kubelets := map[string]string{}
	harness.Eventually(t, "the upgrade", func() error {
		// VMs are read first: the control plane can only have moved on since.
		vms := ns.VMs()
		ns.Get(tcp.Name, tcp)
		if minor := catalog.Minor(tcp.Spec.Kubernetes.Version); minor != "v1.32" && !slices.Contains(visited, minor) {
			visited = append(visited, minor)
		}
		for _, vm := range vms {
			kubelets[vm.Name] = catalog.Minor(vm.Labels["skerry.dev/version"])
			if running := catalog.Minor(tcp.Status.Kubernetes.Version.Version); kubelets[vm.Name] > running {
				t.Fatalf("%s runs %s under a control plane at %s", vm.Name, kubelets[vm.Name], running)
			}
		}
		if status := ns.Status(kc); status.Phase != v1alpha1.ClusterReady || status.ObservedGeneration != kc.GetGeneration() {
			return fmt.Errorf("it is %s: %s", status.Phase, status.Message)
		}
		return nil
	})
	if t.Log("the control plane visited", visited); !slices.Equal(visited, steps) || len(kubelets) != 2 {
		t.Errorf("the VMs were %v; want one replacement, and the steps %v", kubelets, steps)
	}
	if version := ns.Tenant("demo").WaitNodes(t, 1)[0].Status.NodeInfo.KubeletVersion; catalog.Minor(version) != newest {
		t.Errorf("the node runs %s", version)
	}
	if err := ns.TryPatch(kc, "spec: {version: v1.33}"); err == nil {
		t.Error("a downgrade was accepted")
	}
}
