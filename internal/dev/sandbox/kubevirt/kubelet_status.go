package kubevirt

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func setWaiting(pod *corev1.Pod, reason, message string) {
	setContainers(pod, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

func setRunning(pod *corev1.Pod, address netip.Addr) {
	status := &pod.Status
	status.Phase, status.PodIP, status.PodIPs = corev1.PodRunning, address.String(), []corev1.PodIP{{IP: address.String()}}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	setContainers(pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}})
}

func setEnded(pod *corev1.Pod, failure error) {
	pod.Status.Phase, pod.Status.Message = corev1.PodFailed, failure.Error()
	setContainers(pod, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", Message: failure.Error()}})
}

func setCompleted(pod *corev1.Pod) {
	pod.Status.Phase = corev1.PodSucceeded
	setContainers(pod, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}})
}

func setContainers(pod *corev1.Pod, state corev1.ContainerState) {
	running := state.Running != nil
	statuses := func(containers []corev1.Container) (list []corev1.ContainerStatus) {
		for _, container := range containers {
			// virt-controller migrates a VM only if it can pin its container disks by digest.
			id := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(container.Image)))
			list = append(list, corev1.ContainerStatus{Name: container.Name, Image: container.Image, ImageID: id, State: state, Ready: running, Started: &running})
		}
		return list
	}
	pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses = statuses(pod.Spec.InitContainers), statuses(pod.Spec.Containers)
	ready := corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	setPodCondition(pod, corev1.PodCondition{Type: corev1.PodReady, Status: ready})
}

func waitingState(pod *corev1.Pod) corev1.ContainerStateWaiting {
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Waiting != nil {
			return *container.State.Waiting
		}
	}
	return corev1.ContainerStateWaiting{}
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

func setPodCondition(pod *corev1.Pod, c corev1.PodCondition) {
	if old := podCondition(pod, c.Type); old.Status != c.Status || old.Message != c.Message {
		c.LastTransitionTime = metav1.Now()
		pod.Status.Conditions = append(slices.DeleteFunc(pod.Status.Conditions, func(o corev1.PodCondition) bool { return o.Type == c.Type }), c)
	}
}
