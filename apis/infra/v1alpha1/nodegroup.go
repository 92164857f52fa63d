package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A NodeGroup is what a team chooses about a set of identical workers.
// +kubebuilder:validation:XValidation:rule="self.minReplicas <= self.maxReplicas",message="minReplicas is above maxReplicas: lower minReplicas or raise maxReplicas"
type NodeGroup struct {
	// MinReplicas is the fewest nodes. At 0 an idle group has none.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MinReplicas int32 `json:"minReplicas"`

	// MaxReplicas is the most nodes that the autoscaler may ask for.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxReplicas int32 `json:"maxReplicas"`

	// ScaleDownAfter is how long a node may be unneeded before it is removed.
	// The default is the Catalog's.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(ms|s|m|h))+$')",message="must be a duration, such as 10m or 1h30m"
	// +optional
	ScaleDownAfter *metav1.Duration `json:"scaleDownAfter,omitempty"`

	// InstanceType is a size from the Catalog.
	// +kubebuilder:default=u1.medium
	// +kubebuilder:validation:MaxLength=63
	// +optional
	InstanceType string `json:"instanceType,omitempty"`

	// Resources override the instance type's CPU or memory, each on its own.
	// +kubebuilder:default={}
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// EphemeralStorage is the size of the disk behind kubelet and containerd.
	// +kubebuilder:default="20Gi"
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self > 0 : self >= '1' || self.startsWith('0.')",message="must be above zero, such as 20Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	EphemeralStorage resource.Quantity `json:"ephemeralStorage,omitzero"`

	// GPUs has one entry for each GPU of a node.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	GPUs []GPU `json:"gpus,omitempty"`

	// GPUBorrowing is Allowed, the default, or Never. With Never, the group's
	// nodes stay within the namespace's guarantee, and are not reclaimed.
	// +optional
	GPUBorrowing GPUBorrowing `json:"gpuBorrowing,omitempty"`

	// Priority orders a team's groups with GPUs. Lower ones are reclaimed first
	// and served last. The default is 0.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// Roles each become the node label node-role.kubernetes.io/<role>.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Roles []Role `json:"roles,omitempty"`

	// Labels are set on the nodes, in place.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints are set on the nodes, in place.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Taints []Taint `json:"taints,omitempty"`

	// HostSelector holds the labels of the host nodes that may run these VMs.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	HostSelector map[string]string `json:"hostSelector,omitempty"`

	// CloudInit is extra cloud-config, which runs before the node joins.
	// +kubebuilder:validation:MaxLength=32768
	// +optional
	CloudInit string `json:"cloudInit,omitempty"`

	// Rollout bounds how nodes are replaced.
	// +kubebuilder:default={maxSurge: 1, maxUnavailable: 0}
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`
}

// A GPU is one device of a node.
type GPU struct {
	// Name is a model from the Catalog, such as nvidia.com/AD102GL_L40S.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// GPUBorrowing says whether a group may use GPUs beyond its namespace's guarantee.
// +kubebuilder:validation:Enum=Allowed;Never
type GPUBorrowing string

// The choices of GPUBorrowing.
const (
	GPUBorrowingAllowed GPUBorrowing = "Allowed"
	GPUBorrowingNever   GPUBorrowing = "Never"
)

// A Role is a node's purpose.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="a role must be lower-case letters, digits, dashes and dots, such as ingress-nginx"
type Role string

// RoleIngress marks the nodes that run the ingress controller.
const RoleIngress Role = "ingress-nginx"

// A Taint keeps pods off a node unless they tolerate it.
type Taint struct {
	// Key of the taint.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`

	// Value of the taint.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Value string `json:"value,omitempty"`

	// Effect on pods that do not tolerate it.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect corev1.TaintEffect `json:"effect"`
}

// Rollout bounds how nodes are replaced.
// +kubebuilder:validation:XValidation:rule="self.maxSurge > 0 || self.maxUnavailable > 0",message="maxSurge and maxUnavailable are both 0, so no node could be replaced: raise one"
type Rollout struct {
	// MaxSurge is how many nodes may exist beyond the group's size.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxSurge *int32 `json:"maxSurge,omitempty"`

	// MaxUnavailable is how many nodes may be missing from the group's size.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxUnavailable *int32 `json:"maxUnavailable,omitempty"`

	// DrainTimeout is how long a drain may take before the node is deleted anyway.
	// Without it, a drain waits for disruption budgets as long as it takes.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(ms|s|m|h))+$')",message="must be a duration, such as 10m or 1h30m"
	// +optional
	DrainTimeout *metav1.Duration `json:"drainTimeout,omitempty"`

	// WaitForJobs is how long a node that is being replaced stays, cordoned, for
	// its pods that run to completion. Its drain starts after them.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(ms|s|m|h)){1,4}$')",message="must be a duration, such as 10m or 1h30m"
	// +optional
	WaitForJobs *metav1.Duration `json:"waitForJobs,omitempty"`
}
