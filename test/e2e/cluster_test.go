package e2e

import (
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestOneManifestBecomesAWorkingClusterAndLeavesNothing(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	ns.RealMachines()
	cluster := ns.Cluster("first", "nodeGroups: {workers: {minReplicas: 1}}")
	ns.WaitReady(cluster)

	status := ns.Status(cluster)
	if status.Phase != v1alpha1.ClusterReady || status.Nodes != "1/1" || status.KubeconfigSecret != "first-kubeconfig" {
		t.Errorf("the status is %+v, want phase Ready, nodes 1/1 and the Secret first-kubeconfig", status)
	}
	tenant := ns.Tenant("first")
	if tenant.Config.Host != status.Endpoint {
		t.Errorf("the kubeconfig leads to %s, and the status to %s", tenant.Config.Host, status.Endpoint)
	}
	if served, err := tenant.Clientset.Discovery().ServerVersion(); err != nil || served.GitVersion != status.Version {
		t.Errorf("the API reports %v (%v), and the status %s", served, err, status.Version)
	}
	node := tenant.WaitNodes(t, 1)[0]
	if vms := ns.VMs(); len(vms) != 1 || vms[0].Name != node.Name {
		t.Errorf("node %s is not the only one of %d VMs", node.Name, len(vms))
	}
	if log := tenant.RunPod(t, "hello", "echo $((6 * 7)) from $(hostname)"); !strings.Contains(log, "42 from hello") {
		t.Errorf("the pod's log is %q", log)
	}

	ns.Delete(cluster)
	ns.WaitEmpty()
}
