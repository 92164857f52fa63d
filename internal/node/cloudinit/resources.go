package cloudinit

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
)

const (
	mebibyte = 1 << 20
	maxPods  = 110

	// A kubelet evicts pods rather than let free memory or disk fall below these.
	evictionMemory      = 100 * mebibyte
	evictionDiskPercent = 10
)

func kubeletPatch(n Node) ([]byte, error) {
	k := Kubelet(n.Size, n.Kubelet)
	k.ProviderID = ProviderID(n.Name)
	return json.Marshal(k)
}

// Capacity is the least that a node of this size reports: the guest's kernel
// and the filesystem keep a share of what the VM is given. A guest sees whole
// CPUs only.
func Capacity(s kubevirt.Size) corev1.ResourceList {
	memory, disk := s.Memory.Value(), s.Disk.Value()
	return corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewQuantity(s.CPU.Value(), resource.DecimalSI),
		corev1.ResourceMemory:           *wholeMi(memory - memory/40 - 96*mebibyte),
		corev1.ResourceEphemeralStorage: *wholeMi(disk - disk/32 - 64*mebibyte),
		corev1.ResourcePods:             *resource.NewQuantity(maxPods, resource.DecimalSI),
	}
}

// Allocatable is that of a node with Skerry's own kubelet settings.
func Allocatable(cpu, memory, disk resource.Quantity) corev1.ResourceList {
	size := kubevirt.Size{CPU: cpu, Memory: memory, Disk: disk}
	return Kubelet(size, nil).Allocatable(size)
}

// Allocatable is what pods may request on a node that does not exist yet. It
// errs low, so a pod that fits it fits the real node.
func (k KubeletConfiguration) Allocatable(size kubevirt.Size) corev1.ResourceList {
	list := Capacity(size)
	storage := list.StorageEphemeral().Value()
	keptCPU := k.KubeReserved.Cpu().MilliValue() + k.SystemReserved.Cpu().MilliValue()
	keptMemory := k.KubeReserved.Memory().Value() + k.SystemReserved.Memory().Value() + thresholdBytes(k.EvictionHard[signalMemory], list)

	list[corev1.ResourceCPU] = *resource.NewMilliQuantity(max(0, list.Cpu().MilliValue()-keptCPU), resource.DecimalSI)
	list[corev1.ResourceMemory] = *wholeMi(list.Memory().Value() - keptMemory)
	list[corev1.ResourceEphemeralStorage] = *wholeMi(storage - storage/100*evictionDiskPercent)
	return list
}

// reserved is kept from pods for the kubelet, containerd and the system.
func reserved(s kubevirt.Size) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(min(50+10*s.CPU.Value(), 400), resource.DecimalSI),
		corev1.ResourceMemory: *wholeMi(min(max(s.Memory.Value()/16, 128*mebibyte), 4096*mebibyte)),
	}
}

// wholeMi rounds down to whole mebibytes, which people can read.
func wholeMi(n int64) *resource.Quantity {
	return resource.NewQuantity(max(0, n)/mebibyte*mebibyte, resource.BinarySI)
}
