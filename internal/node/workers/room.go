package workers

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// objectQuotas count what the provider itself creates, one of each for a
// machine. Every other quota is met by KubeVirt, which queues the VM.
var objectQuotas = []corev1.ResourceName{"count/virtualmachines.kubevirt.io", "count/secrets", corev1.ResourceSecrets}

// Footprint is what one new VM takes of the host.
func (p Pool) Footprint() corev1.ResourceList {
	return kubevirt.Footprint(p.Worker(0, rollout.Record{}).VirtualMachine())
}

// Capped is true if the Catalog limits one of the pool's GPU models in its namespace.
func (p Pool) Capped(c *catalog.Catalog) bool {
	for _, gpu := range p.Spec.GPUs {
		if _, capped := c.GPUs[gpu.Name].Limit(p.Namespace); capped {
			return true
		}
	}
	return false
}

// Limit returns the tightest bound on new VMs, or nil if there is none.
func (p Pool) Limit(c *catalog.Catalog, room kubevirt.Room) *rollout.Limit {
	var tightest *rollout.Limit
	bound := func(vms int64, format string, args ...any) {
		if vms = max(vms, 0); tightest == nil || int(vms) < tightest.Room {
			tightest = &rollout.Limit{Room: int(vms), Reason: fmt.Sprintf(format, args...)}
		}
	}

	need := p.Footprint()
	for _, model := range gpusOf(need) {
		// The function checks this too, but a NodePool can be written without it.
		offered, err := c.GPU(string(model))
		if err != nil {
			bound(0, "%v", err)
		} else if limit, capped := offered.Limit(p.Namespace); capped {
			bound((int64(limit)-held(room.Neighbours, model))/amount(need, model),
				"the Catalog allows namespace %s %d of %s: free some, or ask the platform's admin for more", p.Namespace, limit, model)
		}
	}
	for _, quota := range room.Quotas {
		for _, name := range objectQuotas {
			if hard, ok := quota.Status.Hard[name]; ok {
				bound(hard.Value()-amount(quota.Status.Used, name), "ResourceQuota %s allows %d of %s", quota.Name, hard.Value(), name)
			}
		}
	}
	return tightest
}

func held(vms []virtv1.VirtualMachine, model corev1.ResourceName) (gpus int64) {
	for i := range vms {
		gpus += amount(kubevirt.Footprint(&vms[i]), model)
	}
	return gpus
}

// Warnings says why no host could ever run one of the pool's VMs.
func (p Pool) Warnings(hosts []corev1.Node) []string {
	if len(hosts) == 0 {
		return nil
	}
	selected := slices.DeleteFunc(slices.Clone(hosts), func(host corev1.Node) bool { return !p.selects(&host) })
	if len(selected) == 0 {
		return []string{fmt.Sprintf("hostSelector %s matches no host node: label one, or change the selector", labels.Set(p.Spec.HostSelector))}
	}
	var warnings []string
	need := p.Footprint()
	for _, name := range slices.Sorted(maps.Keys(need)) {
		one := corev1.ResourceList{name: need[name]}
		if !slices.ContainsFunc(selected, func(host corev1.Node) bool { return covers(host.Status.Allocatable, one) }) {
			warnings = append(warnings, fmt.Sprintf("no host node that this group may use offers %s of %s", new(need[name]), name))
		}
	}
	return warnings
}

func (p Pool) selects(host *corev1.Node) bool {
	return labels.SelectorFromValidatedSet(p.Spec.HostSelector).Matches(labels.Set(host.Labels))
}

// makesRoom is true if a new VM could take this one's place. Of a VM with GPUs
// only those must suffice: a host runs out of them long before the rest.
func (p Pool) makesRoom(vm *virtv1.VirtualMachine, host *corev1.Node, need corev1.ResourceList) bool {
	if host == nil || host.Spec.Unschedulable || kubevirt.HostDown(host) || !p.selects(host) || !covers(host.Status.Allocatable, need) {
		return false
	}
	if len(p.Spec.GPUs) > 0 {
		need = maps.Clone(need)
		maps.DeleteFunc(need, func(name corev1.ResourceName, _ resource.Quantity) bool { return !isGPU(name) })
	}
	return covers(kubevirt.Footprint(vm), need)
}

func covers(have, need corev1.ResourceList) bool {
	for name, needed := range need {
		if needed.Cmp(have[name]) > 0 {
			return false
		}
	}
	return true
}

func amount(list corev1.ResourceList, name corev1.ResourceName) int64 {
	return new(list[name]).Value()
}

func isGPU(name corev1.ResourceName) bool {
	return name != corev1.ResourceCPU && name != corev1.ResourceMemory && name != corev1.ResourceEphemeralStorage
}

func gpusOf(footprint corev1.ResourceList) []corev1.ResourceName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(footprint)), func(name corev1.ResourceName) bool { return !isGPU(name) })
}
