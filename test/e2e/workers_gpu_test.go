package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestGPUNodesAreReplacedWithoutASpareGPU(t *testing.T) {
	parallel(t)
	harness.Sandbox(t).PatchCatalog("spec: {nodes: {capacityTimeout: 1s}}")
	r := newWorkerRig(t, harness.Namespace(t), "nodeGroups: {md0: {maxReplicas: 0}}")
	firstHost := r.addHost("a", 2)

	t.Log("A VM over the namespace's quota waits, and says so.")
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.Name, Name: "gpus"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"requests.nvidia.com/AD102GL_L40S": resource.MustParse("1")}},
	}
	r.must(harness.Host().Create(t.Context(), quota))
	r.Patch(r.cluster, `
spec:
  addons: {gpuOperator: {enabled: true}}
  nodeGroups:
    md0: {minReplicas: 1, maxReplicas: 1}
    gpu: {minReplicas: 2, maxReplicas: 2, gpus: [{name: nvidia.com/AD102GL_L40S}]}`)
	r.waitStage("gpu", "Capacity", "exceeded quota")
	r.Delete(quota)
	old, plain := r.settle("gpu", 2), r.settle("md0", 1)

	t.Log("A rollout whose first node advertises no GPU leaves the other alone.")
	stop := r.atLeastWorking("gpu", 1)
	r.Annotate(standin.AnnotationFault+".gpu", string(machine.NoGPUs))
	r.edit("gpu", "{ephemeralStorage: 30Gi}")
	r.waitStage("gpu", "GPUDriver", "advertise its GPUs")
	harness.Consistently(t, 3*time.Second, "the rollout to halt", func() error {
		if vms := r.vmNames("gpu"); len(vms) != 2 || !slices.Contains(vms, old[1]) {
			return fmt.Errorf("the VMs are %v", vms)
		}
		return nil
	})

	t.Log("A corrected spec takes over, draining first.")
	r.Annotate(standin.AnnotationFault+".gpu", "")
	r.edit("gpu", "{ephemeralStorage: 40Gi}")
	rolled := r.settle("gpu", 2, old...)
	stop()

	t.Log("A host drain replaces every VM, within the budget of their pods.")
	r.guardedApp("gpu", 2)
	r.addHost("b", 2)
	r.drain(firstHost)
	r.settle("gpu", 2, rolled...)
	r.settle("md0", 1, plain...)
	r.fiveGPUNodesRollWithOneSpareGPUAndWithNone()
}

// atLeastWorking holds a group to a number of nodes that have worked and are not leaving.
func (r *workerRig) atLeastWorking(group string, least int) (stop func()) {
	r.t.Helper()
	return r.countAlways(harness.Host(), r.Name, &virtv1.VirtualMachine{}, "working nodes of "+group, least, least+1, func(o client.Object) bool {
		record := kubevirt.RecordOf(o.(*virtv1.VirtualMachine))
		return o.GetLabels()[names.LabelNodeGroup] == group && record.Proven && record.Retirement == nil
	})
}

func (r *workerRig) fiveGPUNodesRollWithOneSpareGPUAndWithNone() {
	r.addHost("c", 4)
	r.edit("gpu", "{minReplicas: 5, maxReplicas: 5}")
	nodes := r.settle("gpu", 5)
	r.atMostVMs("gpu", 6)
	r.countAlways(harness.Host(), r.Name, &corev1.PersistentVolumeClaim{}, "disks on the host", 0, 0, func(client.Object) bool { return true })
	newest := func() (serial int) {
		for _, vm := range r.VMs(inGroup("gpu")) {
			serial = max(serial, kubevirt.SerialOf(&vm))
		}
		return serial
	}
	before := newest()

	r.t.Log("With one of six GPUs free, five nodes roll and none is ever missing.")
	stop := r.atLeastWorking("gpu", 5)
	r.edit("gpu", "{ephemeralStorage: 50Gi}")
	nodes = r.settle("gpu", 5, nodes...)
	stop()

	r.t.Log("With none free, they roll with one missing at a time.")
	r.edit("rival", "{minReplicas: 1, maxReplicas: 1, gpus: [{name: nvidia.com/AD102GL_L40S}]}")
	r.settle("rival", 1)
	r.atLeastWorking("gpu", 4)
	r.edit("gpu", "{ephemeralStorage: 60Gi}")
	r.settle("gpu", 5, nodes...)
	if made := newest() - before; made != 10 {
		r.t.Errorf("two rollouts of five nodes made %d VMs", made)
	}
}
