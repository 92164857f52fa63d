package workers

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
)

// objectQuotas count what the provider itself creates, one of each for a
// machine. Every other quota is met by KubeVirt, which queues the VM.
var objectQuotas = []corev1.ResourceName{"count/virtualmachines.kubevirt.io", "count/secrets", corev1.ResourceSecrets}

// Footprint is what one new VM takes of the host.
func (p Pool) Footprint() corev1.ResourceList {
	return kubevirt.Footprint(p.Worker(0, rollout.Record{}).VirtualMachine())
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
		if _, err := c.InUse(true).GPU(string(model)); err != nil {
			bound(0, "%v", err)
		}
	}
	for _, limit := range gpu.Limits(c, p.Namespace, room.Quotas) {
		if each := counted(limit, need); each > 0 {
			bound((int64(limit.Max)-held(room.Neighbours, limit))/each, "%s", limit.Reason)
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

// counted is how many of a footprint's GPUs a limit applies to.
func counted(limit sharing.Limit, footprint corev1.ResourceList) (gpus int64) {
	for _, model := range gpusOf(footprint) {
		if limit.Model == "" || limit.Model == string(model) {
			gpus += amount(footprint, model)
		}
	}
	return gpus
}

func held(vms []virtv1.VirtualMachine, limit sharing.Limit) (gpus int64) {
	for i := range vms {
		gpus += counted(limit, kubevirt.Footprint(&vms[i]))
	}
	return gpus
}

// PolicyWarnings says where the pool is at odds with the admin's rules for GPUs.
func (p Pool) PolicyWarnings(c *catalog.Catalog, room kubevirt.Room) []infra.Warning {
	if len(p.Spec.GPUs) == 0 {
		return nil
	}
	var warnings []infra.Warning
	for _, limit := range gpu.Limits(c, p.Namespace, room.Quotas) {
		if has := held(room.Neighbours, limit); counted(limit, p.Footprint()) > 0 && has > int64(limit.Max) {
			warnings = append(warnings, infra.Warnf("OverGPUCap", "the namespace has %d GPUs, which is over a cap, so it gets no new node: %s", has, limit.Reason))
		}
	}
	if asked, bound := p.Spec.ScaleDownAfter, c.ScaleDownAfter(&p.Spec.NodeGroup); asked != nil && asked.Duration > bound {
		warnings = append(warnings, infra.Warnf("ScaleDownBounded", "scaleDownAfter is cut to %s, the Catalog's bound for groups with GPUs", bound))
	}
	return warnings
}

// Warnings says why no host could ever run one of the pool's VMs.
func (p Pool) Warnings(hosts []corev1.Node) []infra.Warning {
	if len(hosts) == 0 {
		return nil
	}
	selected := slices.DeleteFunc(slices.Clone(hosts), func(host corev1.Node) bool { return !p.selects(&host) })
	if len(selected) == 0 {
		return []infra.Warning{infra.Warnf("NoHostMatches", "hostSelector %s matches no host node: label one, or change the selector", labels.Set(p.Spec.HostSelector))}
	}
	var warnings []infra.Warning
	need := p.Footprint()
	for _, name := range slices.Sorted(maps.Keys(need)) {
		one := corev1.ResourceList{name: need[name]}
		if !slices.ContainsFunc(selected, func(host corev1.Node) bool { return covers(host.Status.Allocatable, one) }) {
			warnings = append(warnings, infra.Warnf("NoHostFits", "no host node that this group may use offers %s of %s", new(need[name]), name))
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
