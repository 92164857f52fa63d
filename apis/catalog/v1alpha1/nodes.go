package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A Version is what one Kubernetes minor stands for.
type Version struct {
	// Patch is the release that control planes run, such as v1.34.4.
	// +kubebuilder:validation:Pattern=`^v1\.[0-9]{2}\.[0-9]{1,3}$`
	// +optional
	Patch string `json:"patch,omitempty"`

	// Image is the containerDisk that workers boot.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Image string `json:"image,omitempty"`

	// GPUDriver says how the image gets NVIDIA's driver.
	// +optional
	GPUDriver GPUDriver `json:"gpuDriver,omitempty"`

	// Disabled withdraws the minor.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// GPUDriver says how a node image gets NVIDIA's driver.
// +kubebuilder:validation:Enum=Installable;Preinstalled;Unsupported
type GPUDriver string

// The choices of GPUDriver.
const (
	// GPUDriverInstallable means that the GPU Operator can install one.
	GPUDriverInstallable GPUDriver = "Installable"
	// GPUDriverPreinstalled means that the GPU Operator finds one there.
	GPUDriverPreinstalled GPUDriver = "Preinstalled"
	// GPUDriverUnsupported means neither, so GPU groups are refused.
	GPUDriverUnsupported GPUDriver = "Unsupported"
)

// An InstanceType is a VM size.
type InstanceType struct {
	infra.Resources `json:",inline"`

	// Disabled withdraws the type.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// A GPUModel is a host device that VMs may be given.
// +kubebuilder:validation:XValidation:rule="!(has(self.pciVendorSelector) && has(self.mdevNameSelector))",message="set pciVendorSelector or mdevNameSelector, not both"
type GPUModel struct {
	// PCIVendorSelector is the vendor and product of a passed-through device, such as 10DE:26B9.
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{4}:[0-9a-fA-F]{4}$`
	// +optional
	PCIVendorSelector string `json:"pciVendorSelector,omitempty"`

	// MDevNameSelector is the type of a mediated device, such as GRID A100-10C.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	MDevNameSelector string `json:"mdevNameSelector,omitempty"`

	// ExternalResourceProvider is true when another device plugin than
	// KubeVirt's advertises the model.
	// +optional
	ExternalResourceProvider bool `json:"externalResourceProvider,omitempty"`

	// DefaultLimit caps the GPUs of this model in each namespace.
	// +kubebuilder:validation:Minimum=0
	// +optional
	DefaultLimit *int32 `json:"defaultLimit,omitempty"`

	// Limits replaces defaultLimit for the namespaces that it names.
	// +kubebuilder:validation:MaxProperties=1024
	// +optional
	Limits map[string]int32 `json:"limits,omitempty"`

	// Disabled withdraws the model.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// Limit returns a namespace's cap on this model, if it has one.
func (m GPUModel) Limit(namespace string) (limit int32, capped bool) {
	if limit, ok := m.Limits[namespace]; ok {
		return limit, true
	}
	if m.DefaultLimit == nil {
		return 0, false
	}
	return *m.DefaultLimit, true
}

// Nodes holds the timing of workers.
type Nodes struct {
	// ScaleDownAfter is how long a node may be unneeded before it is removed,
	// unless its group says otherwise.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(ms|s|m|h))+$')",message="must be a duration, such as 10m or 1h30m"
	// +optional
	ScaleDownAfter *metav1.Duration `json:"scaleDownAfter,omitempty"`

	// TokenLifetime is how long a join token lasts. It is extended while its VM waits.
	// +optional
	TokenLifetime Timeout `json:"tokenLifetime,omitempty"`

	// JoinTimeout is how long a placed VM has to join before it is replaced.
	// +optional
	JoinTimeout Timeout `json:"joinTimeout,omitempty"`

	// StartupTimeout is how long a new node has for its network, and again for its GPUs.
	// +optional
	StartupTimeout Timeout `json:"startupTimeout,omitempty"`

	// UnreadyTimeout is how long a node may stop working before it is replaced.
	// +optional
	UnreadyTimeout Timeout `json:"unreadyTimeout,omitempty"`

	// RepairBackoff is the pause between repairs. It doubles until the group is whole.
	// +optional
	RepairBackoff Timeout `json:"repairBackoff,omitempty"`

	// CapacityTimeout is how long a rollout waits for a GPU or quota before it drains first.
	// +optional
	CapacityTimeout Timeout `json:"capacityTimeout,omitempty"`

	// DetachTimeout is how long a drained node's volumes have to detach.
	// +optional
	DetachTimeout Timeout `json:"detachTimeout,omitempty"`

	// EvacuationTimeout bounds the drain of a node that holds up a host drain,
	// hibernation or the removal of its group.
	// +optional
	EvacuationTimeout Timeout `json:"evacuationTimeout,omitempty"`
}

// A Timeout is a duration of a second or more, such as 90s or 1h30m.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(s|m|h)){1,3}$') && duration(self) >= duration('1s')",message="must be a duration of a second or more, such as 90s or 1h30m"
type Timeout string

// Duration returns the timeout, or zero if it is not set.
func (t Timeout) Duration() time.Duration {
	d, _ := time.ParseDuration(string(t)) // The schema admits nothing else that fails to parse.
	return d
}
