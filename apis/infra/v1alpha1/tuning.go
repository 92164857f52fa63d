package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeTuning replaces what Skerry and the Catalog choose for a pool's nodes.
type NodeTuning struct {
	// Kubelet says what is kept from pods. Without it, Skerry keeps a sixteenth
	// of the memory. A change of one of its fields replaces the nodes.
	// +optional
	Kubelet *Kubelet `json:"kubelet,omitempty"`

	// LauncherCPU is the CPU of each VM's pod on the host. A change replaces the nodes.
	// +optional
	LauncherCPU LauncherCPU `json:"launcherCPU,omitzero"`

	// Repair says when a failed node is replaced.
	// +optional
	Repair Repair `json:"repair,omitzero"`
}

// Kubelet says what a node keeps from its pods.
type Kubelet struct {
	// SystemReserved is kept for the operating system. The default is 5% of the
	// node, within 50m to 500m and 256Mi to 1Gi.
	// +optional
	SystemReserved Resources `json:"systemReserved,omitzero"`

	// KubeReserved is kept for the kubelet and containerd. It has the same default.
	// +optional
	KubeReserved Resources `json:"kubeReserved,omitzero"`

	// EvictionHardMemory is the free memory, such as 200Mi, below which pods are
	// evicted at once. The default is 7%.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	EvictionHardMemory string `json:"evictionHardMemory,omitempty"`

	// EvictionSoftMemory is the free memory below which pods are evicted after
	// 90 seconds. The default is 10%.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	EvictionSoftMemory string `json:"evictionSoftMemory,omitempty"`
}

// The defaults of a Kubelet's thresholds.
const (
	DefaultEvictionHardMemory = "7%"
	DefaultEvictionSoftMemory = "10%"
)

// LauncherCPU is what a VM's pod has of the host's CPUs. The guest's cores stay as they are.
type LauncherCPU struct {
	// Request is what the host's scheduler sets aside. It is at least a tenth of the guest's CPU.
	// +optional
	Request *resource.Quantity `json:"request,omitempty"`

	// Limit bounds the guest and its emulator together. Without a request, it is the request too.
	// +optional
	Limit *resource.Quantity `json:"limit,omitempty"`
}

// Repair says when a failed node is replaced. The Catalog has the default of each timeout.
type Repair struct {
	// JoinTimeout is how long a placed VM has to join.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(s|m|h)){1,3}$`
	// +optional
	JoinTimeout *metav1.Duration `json:"joinTimeout,omitempty"`

	// NetworkTimeout is how long a node that has joined has to become Ready.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(s|m|h)){1,3}$`
	// +optional
	NetworkTimeout *metav1.Duration `json:"networkTimeout,omitempty"`

	// UnreadyTimeout is how long a node that has been Ready may stop working.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(s|m|h)){1,3}$`
	// +optional
	UnreadyTimeout *metav1.Duration `json:"unreadyTimeout,omitempty"`

	// MaxUnhealthy pauses repair while more nodes than this have failed. It is
	// a number, or a percentage of the pool's nodes, which is rounded down.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]{1,3}%$`
	// +optional
	MaxUnhealthy *intstr.IntOrString `json:"maxUnhealthy,omitempty"`
}
