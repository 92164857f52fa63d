package kubevirt

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	virtv1 "kubevirt.io/api/core/v1"
)

// HostOf returns the host node that an instance is on, or nil.
func (r Room) HostOf(vmi *virtv1.VirtualMachineInstance) *corev1.Node {
	for i := range r.Hosts {
		if vmi != nil && r.Hosts[i].Name == vmi.Status.NodeName {
			return &r.Hosts[i]
		}
	}
	return nil
}

// HostDown reports whether the host cluster evicts a node's pods because the node
// has failed. It evicts none when all nodes fail at once, which is its own outage.
func HostDown(host *corev1.Node) bool {
	return host != nil && slices.ContainsFunc(host.Spec.Taints, func(t corev1.Taint) bool {
		failed := t.Key == corev1.TaintNodeUnreachable || t.Key == corev1.TaintNodeNotReady || t.Key == corev1.TaintNodeOutOfService
		return failed && t.Effect == corev1.TaintEffectNoExecute
	})
}

// OfferChanged reports whether a host node has changed in what it can run, and
// not only sent a heartbeat.
func OfferChanged(before, after *corev1.Node) bool {
	return before.Spec.Unschedulable != after.Spec.Unschedulable || !maps.Equal(before.Labels, after.Labels) ||
		!equality.Semantic.DeepEqual(before.Spec.Taints, after.Spec.Taints) ||
		!equality.Semantic.DeepEqual(before.Status.Allocatable, after.Status.Allocatable)
}
