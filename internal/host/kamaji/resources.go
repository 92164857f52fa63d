package kamaji

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

func componentResources(sizes infra.ComponentSizes, cpuOvercommit int32) *ComponentResources {
	all := &ComponentResources{
		APIServer:         requirements(sizes.APIServer, cpuOvercommit),
		ControllerManager: requirements(sizes.ControllerManager, cpuOvercommit),
		Scheduler:         requirements(sizes.Scheduler, cpuOvercommit),
	}
	if sizes.APIServer != nil && cpuOvercommit > 0 {
		all.Kine = requirements(kineSize(*sizes.APIServer), cpuOvercommit)
	}
	return all
}

// kineSize is a quarter of the API server's size, since kine's load grows with
// it. A ResourceQuota refuses the whole pod if kine has no size.
func kineSize(apiServer infra.Size) *infra.Size {
	const minMilliCPU, minMemory = 250, 256 << 20
	return &infra.Size{
		CPU:    *resource.NewMilliQuantity(max(apiServer.CPU.MilliValue()/4, minMilliCPU), resource.DecimalSI),
		Memory: *resource.NewQuantity(max(apiServer.Memory.Value()/4, minMemory), resource.BinarySI),
	}
}

// requirements requests all of a size's memory, which a host cannot take back, and a share of its CPU.
func requirements(size *infra.Size, cpuOvercommit int32) *corev1.ResourceRequirements {
	if size == nil {
		return nil
	}
	limits := corev1.ResourceList{corev1.ResourceCPU: size.CPU, corev1.ResourceMemory: size.Memory}
	requests := limits.DeepCopy()
	if ratio := int64(cpuOvercommit); ratio > 1 {
		requests[corev1.ResourceCPU] = *resource.NewMilliQuantity((size.CPU.MilliValue()+ratio-1)/ratio, resource.DecimalSI)
	}
	return &corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

// Footprint is what all pods of a control plane request, and their limits under
// the names that a quota has for those. It leaves kine out, which etcd does not need.
func Footprint(p *infra.ControlPlaneParameters, cpuOvercommit int32) corev1.ResourceList {
	total := corev1.ResourceList{}
	add := func(name corev1.ResourceName, amount resource.Quantity) {
		amount.Mul(int64(p.Replicas))
		amount.Add(total[name])
		total[name] = amount
	}
	for _, size := range []*infra.Size{p.Components.APIServer, p.Components.ControllerManager, p.Components.Scheduler, p.Components.Konnectivity} {
		if r := requirements(size, cpuOvercommit); r != nil {
			for name, amount := range r.Requests {
				add(name, amount)
				add("limits."+name, r.Limits[name].DeepCopy())
			}
		}
	}
	return total
}
