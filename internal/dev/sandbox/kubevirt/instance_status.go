package kubevirt

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
)

const (
	conditionScheduled = virtv1.VirtualMachineInstanceConditionType(corev1.PodScheduled)

	reasonFailedCreate = "FailedCreate"
	reasonImagePull    = "ImagePullBackOff"
)

// setPending describes an instance that has no pod yet, and why, if it was refused one.
func setPending(vmi *virtv1.VirtualMachineInstance, refusal error) {
	setPhase(vmi, virtv1.Pending)
	setCondition(vmi, virtv1.VirtualMachineInstanceReady, corev1.ConditionFalse, virtv1.PodNotExistsReason, "virt-launcher pod has not yet been scheduled")
	if refusal != nil {
		setCondition(vmi, virtv1.VirtualMachineInstanceSynchronized, corev1.ConditionFalse, reasonFailedCreate, refusal.Error())
	}
}

func setFailed(vmi *virtv1.VirtualMachineInstance) {
	setPhase(vmi, virtv1.Failed)
	setCondition(vmi, virtv1.VirtualMachineInstanceReady, corev1.ConditionFalse, virtv1.PodTerminatingReason, "virt-launcher pod is terminating")
}

// follow makes the instance's status that of its pod.
func follow(vmi *virtv1.VirtualMachineInstance, pod *corev1.Pod) {
	status := &vmi.Status
	if status.ActivePods == nil {
		status.ActivePods = map[types.UID]string{}
	}
	status.ActivePods[pod.UID] = pod.Spec.NodeName

	if scheduled := podCondition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		setCondition(vmi, conditionScheduled, corev1.ConditionFalse, scheduled.Reason, scheduled.Message)
	} else {
		removeCondition(vmi, conditionScheduled)
	}
	if waiting := waitingState(pod); waiting.Reason == reasonImagePull {
		setCondition(vmi, virtv1.VirtualMachineInstanceSynchronized, corev1.ConditionFalse, waiting.Reason, waiting.Message)
	} else {
		removeCondition(vmi, virtv1.VirtualMachineInstanceSynchronized)
	}
	if pod.Status.Phase != corev1.PodRunning {
		setPhase(vmi, virtv1.Scheduling)
		setCondition(vmi, virtv1.VirtualMachineInstanceReady, corev1.ConditionFalse, virtv1.GuestNotRunningReason, "Guest VM is not reported as running")
		return
	}

	if status.NodeName != "" && status.NodeName != pod.Spec.NodeName {
		setMigrating(vmi, pod)
		status.EvacuationNodeName, status.MigrationState.EndTimestamp, status.MigrationState.Completed = "", new(metav1.Now()), true
	}
	setCondition(vmi, virtv1.VirtualMachineInstanceReady, corev1.ConditionTrue, "", "")
	setGuestRunning(vmi, pod)
}

// setMigrating describes a migration whose target pod has a host.
func setMigrating(vmi *virtv1.VirtualMachineInstance, target *corev1.Pod) {
	if target.Spec.NodeName != "" {
		vmi.Status.MigrationState = &virtv1.VirtualMachineInstanceMigrationState{
			SourceNode: vmi.Status.NodeName, TargetNode: target.Spec.NodeName, TargetPod: target.Name, StartTimestamp: &target.CreationTimestamp,
		}
	}
}

// setGuestRunning writes the part of the status that virt-handler owns.
func setGuestRunning(vmi *virtv1.VirtualMachineInstance, pod *corev1.Pod) {
	status := &vmi.Status
	setPhase(vmi, virtv1.Running)
	if reason := whyNotMigratable(vmi); reason != "" {
		setCondition(vmi, virtv1.VirtualMachineInstanceIsMigratable, corev1.ConditionFalse, reason, "")
	} else {
		setCondition(vmi, virtv1.VirtualMachineInstanceIsMigratable, corev1.ConditionTrue, "", "")
	}
	// virt-controller migrates no instance whose SELinux context is unknown.
	status.NodeName, status.SelinuxContext = pod.Spec.NodeName, "none"
	metav1.SetMetaDataLabel(&vmi.ObjectMeta, virtv1.NodeNameLabel, status.NodeName)
	status.Interfaces = []virtv1.VirtualMachineInstanceNetworkInterface{{Name: podInterface(vmi).Name, IP: pod.Status.PodIP, IPs: []string{pod.Status.PodIP}, PodInterfaceName: "eth0", InfoSource: "domain"}}
}

// whyNotMigratable takes every claim for one that several hosts can mount.
func whyNotMigratable(vmi *virtv1.VirtualMachineInstance) string {
	devices := vmi.Spec.Domain.Devices
	switch {
	case len(devices.GPUs)+len(devices.HostDevices) > 0:
		return virtv1.VirtualMachineInstanceReasonHostDeviceNotMigratable
	case podInterface(vmi).Masquerade == nil && !metav1.HasAnnotation(vmi.ObjectMeta, virtv1.AllowPodBridgeNetworkLiveMigrationAnnotation):
		return virtv1.VirtualMachineInstanceReasonInterfaceNotMigratable
	}
	return ""
}

func podInterface(vmi *virtv1.VirtualMachineInstance) virtv1.Interface {
	if interfaces := vmi.Spec.Domain.Devices.Interfaces; len(interfaces) > 0 {
		return interfaces[0]
	}
	return *virtv1.DefaultBridgeNetworkInterface()
}

func setPhase(vmi *virtv1.VirtualMachineInstance, phase virtv1.VirtualMachineInstancePhase) {
	if vmi.Status.Phase != phase {
		vmi.Status.Phase = phase
		vmi.Status.PhaseTransitionTimestamps = append(vmi.Status.PhaseTransitionTimestamps,
			virtv1.VirtualMachineInstancePhaseTransitionTimestamp{Phase: phase, PhaseTransitionTimestamp: metav1.Now()})
	}
}

func hasRun(vmi *virtv1.VirtualMachineInstance) bool {
	return slices.ContainsFunc(vmi.Status.PhaseTransitionTimestamps, func(t virtv1.VirtualMachineInstancePhaseTransitionTimestamp) bool {
		return t.Phase == virtv1.Running
	})
}

func condition(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType) virtv1.VirtualMachineInstanceCondition {
	for _, c := range vmi.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return virtv1.VirtualMachineInstanceCondition{}
}

func setCondition(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType, status corev1.ConditionStatus, reason, message string) {
	if old := condition(vmi, kind); old.Status != status || old.Reason != reason || old.Message != message {
		removeCondition(vmi, kind)
		vmi.Status.Conditions = append(vmi.Status.Conditions,
			virtv1.VirtualMachineInstanceCondition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now()})
	}
}

func removeCondition(vmi *virtv1.VirtualMachineInstance, kind virtv1.VirtualMachineInstanceConditionType) {
	vmi.Status.Conditions = slices.DeleteFunc(vmi.Status.Conditions, func(c virtv1.VirtualMachineInstanceCondition) bool { return c.Type == kind })
}
