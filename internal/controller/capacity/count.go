package capacity

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
)

// count adds a host up. Only VMs count as load: they are what fills a host.
func count(inventory gpu.Inventory, models []string, last infra.HostCapacityStatus) infra.HostCapacityStatus {
	var cpu, memory resource.Quantity
	for i := range inventory.Nodes {
		if node := &inventory.Nodes[i]; !node.Spec.Unschedulable && !kubevirt.HostDown(node) {
			cpu.Add(*node.Status.Allocatable.Cpu())
			memory.Add(*node.Status.Allocatable.Memory())
		}
	}
	s := infra.HostCapacityStatus{Reachable: true, Total: corev1.ResourceList{corev1.ResourceCPU: cpu.DeepCopy(), corev1.ResourceMemory: memory.DeepCopy()}}
	for i := range inventory.Instances {
		if vmi := &inventory.Instances[i]; !vmi.IsFinal() {
			taken := kubevirt.Footprint(&virtv1.VirtualMachine{Spec: virtv1.VirtualMachineSpec{Template: &virtv1.VirtualMachineInstanceTemplateSpec{Spec: vmi.Spec}}})
			cpu.Sub(*taken.Cpu())
			memory.Sub(*taken.Memory())
		}
	}
	s.Free = corev1.ResourceList{corev1.ResourceCPU: cpu, corev1.ResourceMemory: memory}

	for _, model := range models {
		name := corev1.ResourceName(model)
		if counted, _ := inventory.Count(model); counted.Total > 0 {
			s.Total[name], s.Free[name] = *resource.NewQuantity(counted.Total, resource.DecimalSI), *resource.NewQuantity(counted.Free-counted.Queued, resource.DecimalSI)
		} else if total, known := last.Total[name]; known {
			// KubeVirt stops counting a model once no cluster lists it.
			s.Total[name], s.Free[name] = total, total
		}
	}
	return s
}
