package gpu

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// An Inventory is what offers and takes a host's GPUs. Instances are all of
// the host's, whoever made them.
type Inventory struct {
	Nodes     []corev1.Node
	Instances []virtv1.VirtualMachineInstance
	Pools     []scope.NodePool
}

// A Share is what one namespace holds of a model, and waits for.
type Share struct {
	Used, Queued int64
	// Idle is the part of Used that no pod has, and Reserved what GPUReservations hold for it now.
	Idle, Reserved int64
}

// Count returns the host's numbers for a model, and each namespace's share.
func (inv Inventory) Count(model string) (infra.GPUDeviceObservation, map[string]Share) {
	shares := map[string]Share{}
	take := func(namespace string, used, queued int64) {
		if used+queued > 0 {
			shares[namespace] = Share{Used: shares[namespace].Used + used, Queued: shares[namespace].Queued + queued}
		}
	}
	onNode, unplaced := map[string]int64{}, map[types.NamespacedName]int64{}
	for i := range inv.Instances {
		vmi := &inv.Instances[i]
		switch n := Devices(&vmi.Spec)[model]; {
		case n == 0 || vmi.IsFinal():
		case vmi.Status.NodeName != "":
			onNode[vmi.Status.NodeName] += n
			take(vmi.Namespace, n, 0)
		default:
			unplaced[types.NamespacedName{Namespace: vmi.Namespace, Name: vmi.Labels[names.LabelNodePool]}] += n
			take(vmi.Namespace, 0, n)
		}
	}
	// A node that is over a cap or a quota has no VM yet, and waits all the same.
	for _, pool := range inv.Pools {
		waiting := int64(pool.Observation().Waiting) * PerNode(pool, model)
		take(pool.HostNamespace(), 0, max(0, waiting-unplaced[types.NamespacedName{Namespace: pool.HostNamespace(), Name: names.OnHost(pool)}]))
	}

	var total infra.GPUDeviceObservation
	for i := range inv.Nodes {
		node := &inv.Nodes[i]
		offered := node.Status.Allocatable[corev1.ResourceName(model)]
		total.Total += offered.Value()
		if !node.Spec.Unschedulable {
			total.Free += max(0, offered.Value()-onNode[node.Name])
		}
	}
	for _, share := range shares {
		total.Used += share.Used
		total.Queued += share.Queued
	}
	return total, shares
}

// Devices counts an instance's devices by model. A GPU can also be attached as
// a plain host device.
func Devices(spec *virtv1.VirtualMachineInstanceSpec) map[string]int64 {
	devices := &spec.Domain.Devices
	if len(devices.GPUs)+len(devices.HostDevices) == 0 {
		return nil
	}
	counts := map[string]int64{}
	for _, d := range devices.GPUs {
		counts[d.DeviceName]++
	}
	for _, d := range devices.HostDevices {
		counts[d.DeviceName]++
	}
	return counts
}

// HasDevices reports whether an object is a VM or an instance with devices.
func HasDevices(o client.Object) bool {
	switch o := o.(type) {
	case *virtv1.VirtualMachineInstance:
		return Devices(&o.Spec) != nil
	case *virtv1.VirtualMachine:
		return o.Spec.Template != nil && Devices(&o.Spec.Template.Spec) != nil
	}
	return false
}

// PerNode is how many GPUs of a model each node of a pool has.
func PerNode(pool scope.NodePool, model string) int64 {
	var n int64
	for _, gpu := range pool.Parameters().GPUs {
		if gpu.Name == model {
			n++
		}
	}
	return n
}
