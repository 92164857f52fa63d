package v1alpha1

import infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"

// A NodeGroup is what a team chooses about a set of identical workers.
type NodeGroup struct {
	// +kubebuilder:validation:Schemaless
	infra.NodeGroup `json:",inline"`

	// Resources override the instance type's CPU or memory, each on its own.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// DiskSize is the size of the disk behind kubelet and containerd. The default is ephemeralStorage.
	// +optional
	DiskSize Quantity `json:"diskSize,omitempty"`

	// EphemeralStorage is the name that diskSize had before Cozystack 1.4.
	// +optional
	EphemeralStorage Quantity `json:"ephemeralStorage,omitempty"`

	// StorageClass is not carried over: a node's disk is on its host's own storage.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	StorageClass string `json:"storageClass,omitempty"`

	// Kubelet says what each node keeps from its pods.
	// +optional
	Kubelet Kubelet `json:"kubelet,omitzero"`

	// PodCPURequest is the CPU request of each VM's pod on the host. It is at least a tenth of the node's CPU.
	// +optional
	PodCPURequest Quantity `json:"podCpuRequest,omitempty"`

	// PodCPULimit is the CPU limit of each VM's pod on the host.
	// +optional
	PodCPULimit Quantity `json:"podCpuLimit,omitempty"`

	// LogSerialConsole may have either value. Skerry always logs the console, which says why a node does not join.
	// +optional
	LogSerialConsole bool `json:"logSerialConsole,omitempty"`

	// MaxUnhealthy overrides nodeHealthCheck's.
	// +optional
	MaxUnhealthy Share `json:"maxUnhealthy,omitempty"`

	// NodeStartupTimeout overrides nodeHealthCheck's.
	// +optional
	NodeStartupTimeout Duration `json:"nodeStartupTimeout,omitempty"`
}

// Kubelet says what a node keeps from its pods.
type Kubelet struct {
	// SystemReservedCPU is kept for the operating system. The default is 5% of the node, within 50m to 500m.
	// +optional
	SystemReservedCPU Quantity `json:"systemReservedCpu,omitempty"`

	// SystemReservedMemory is kept for the operating system. The default is 5% of the node, within 256Mi to 1Gi.
	// +optional
	SystemReservedMemory Quantity `json:"systemReservedMemory,omitempty"`

	// KubeReservedCPU is kept for the kubelet and containerd. It has systemReservedCpu's default.
	// +optional
	KubeReservedCPU Quantity `json:"kubeReservedCpu,omitempty"`

	// KubeReservedMemory is kept for the kubelet and containerd. It has systemReservedMemory's default.
	// +optional
	KubeReservedMemory Quantity `json:"kubeReservedMemory,omitempty"`

	// EvictionHardMemory is the free memory, such as 200Mi, below which pods are evicted at once. The default is 7%.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	EvictionHardMemory string `json:"evictionHardMemory,omitempty"`

	// EvictionSoftMemory is the free memory below which pods are evicted after 90 seconds. The default is 10%.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	EvictionSoftMemory string `json:"evictionSoftMemory,omitempty"`
}

// NodeHealthCheck says when a failed node is replaced. The Catalog has the default of each timeout.
type NodeHealthCheck struct {
	// MaxUnhealthy pauses a group's repair while more of its nodes than this have failed. At the
	// default, 50%, one or two failed nodes are always repaired.
	// +optional
	MaxUnhealthy Share `json:"maxUnhealthy,omitempty"`

	// NodeStartupTimeout is how long a placed VM has to join.
	// +optional
	NodeStartupTimeout Duration `json:"nodeStartupTimeout,omitempty"`

	// ReadyFalseTimeout is how long a node that has joined has to become Ready.
	// +optional
	ReadyFalseTimeout Duration `json:"readyFalseTimeout,omitempty"`

	// ReadyUnknownTimeout is how long a node that has been Ready may stop working.
	// +optional
	ReadyUnknownTimeout Duration `json:"readyUnknownTimeout,omitempty"`
}
