package kubevirt

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// quotaRefusal is how the API server words a refusal by a ResourceQuota.
const quotaRefusal = "exceeded quota"

// InstanceOf returns the state of a VM on the host. vmi is nil if the VM
// has no instance.
func InstanceOf(vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance) rollout.Instance {
	var instance rollout.Instance
	if vmi != nil {
		evicted := vmi.IsMarkedForEviction()
		instance = rollout.Instance{
			ID:         string(vmi.UID),
			Evacuating: evicted && !migrates(vmi),
			Migrating:  evicted && migrates(vmi),
			HasVolumes: len(vm.Status.VolumeRequests) > 0 || slices.ContainsFunc(vmi.Status.VolumeStatus, isHotplugged),
		}
	}
	instance.State, instance.Detail = state(vm, vmi)
	return instance
}

// Runs is false while a VM waits for capacity or for its image, for which its team is not charged.
func Runs(vm *virtv1.VirtualMachine) bool {
	status := vm.Status.PrintableStatus
	return status == virtv1.VirtualMachineStatusRunning || status == virtv1.VirtualMachineStatusMigrating || status == virtv1.VirtualMachineStatusPaused
}

func isHotplugged(v virtv1.VolumeStatus) bool { return v.HotplugVolume != nil }

// migrates reports whether KubeVirt answers an eviction by migrating the instance.
func migrates(vmi *virtv1.VirtualMachineInstance) bool {
	return vmi.Spec.EvictionStrategy == nil || *vmi.Spec.EvictionStrategy != virtv1.EvictionStrategyExternal
}

// MigratedAt is when an instance last arrived on another host, or zero.
func MigratedAt(vmi *virtv1.VirtualMachineInstance) time.Time {
	if vmi == nil {
		return time.Time{}
	}
	if last := vmi.Status.MigrationState; last != nil && !last.Failed && last.EndTimestamp != nil {
		return last.EndTimestamp.Time
	}
	return time.Time{}
}

func state(vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance) (rollout.State, string) {
	if vmi != nil && vmi.IsRunning() {
		return rollout.Running, ""
	}
	refusal := unmet(vmi, virtv1.VirtualMachineInstanceSynchronized)
	if _, quota, ok := strings.Cut(refusal, quotaRefusal); ok {
		return rollout.Queued, quotaRefusal + quota
	}
	// The VM's own status calls a launcher behind a scheduling gate Starting.
	unscheduled := unmet(vmi, virtv1.VirtualMachineInstanceConditionType(corev1.PodScheduled))
	if unscheduled != "" || vm.Status.PrintableStatus == virtv1.VirtualMachineStatusUnschedulable {
		// The scheduler's note on preemption only repeats its first sentence.
		reason, _, _ := strings.Cut(unscheduled, " preemption:")
		return rollout.Queued, reason
	}
	switch vm.Status.PrintableStatus {
	case virtv1.VirtualMachineStatusErrImagePull, virtv1.VirtualMachineStatusImagePullBackOff:
		return rollout.ImageFailed, "the host cannot pull its image " + vm.Annotations[annotationImage]
	case virtv1.VirtualMachineStatusCrashLoopBackOff:
		return rollout.Starting, "it keeps crashing"
	default:
		return rollout.Starting, refusal
	}
}

// unmet returns the message of a condition that is false.
func unmet(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType) string {
	if vmi == nil {
		return ""
	}
	for _, c := range vmi.Status.Conditions {
		if c.Type == kind && c.Status == corev1.ConditionFalse {
			return c.Message
		}
	}
	return ""
}

// Footprint is what a VM takes of a host or a quota, KubeVirt's own overhead
// aside: its cores, memory and disk, and each model of GPU.
func Footprint(vm *virtv1.VirtualMachine) corev1.ResourceList {
	list := corev1.ResourceList{}
	if vm.Spec.Template == nil {
		return list
	}
	domain := vm.Spec.Template.Spec.Domain
	if domain.CPU != nil {
		list[corev1.ResourceCPU] = *resource.NewQuantity(int64(domain.CPU.Cores), resource.DecimalSI)
	}
	if domain.Memory != nil && domain.Memory.Guest != nil {
		list[corev1.ResourceMemory] = *domain.Memory.Guest
	}
	list[corev1.ResourceEphemeralStorage] = *domain.Resources.Requests.StorageEphemeral()
	for _, gpu := range domain.Devices.GPUs {
		model := corev1.ResourceName(gpu.DeviceName)
		list[model] = *resource.NewQuantity(list.Name(model, resource.DecimalSI).Value()+1, resource.DecimalSI)
	}
	return list
}
