package v1alpha1

import (
	"k8s.io/apimachinery/pkg/runtime"

	skerry "github.com/skerry-dev/skerry/apis/v1alpha1"
)

// ControlPlane sizes a tenant's API and says who may sign in.
type ControlPlane struct {
	// +kubebuilder:validation:Schemaless
	skerry.ControlPlane `json:",inline"`

	// Replicas is the number of API pods, not of etcd members.
	// +kubebuilder:validation:Maximum=16
	// +kubebuilder:validation:XValidation:rule="self >= 1",message="must be 1 or more: to stop the cluster, set spec.hibernation.enabled to true"
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// APIServer sizes kube-apiserver.
	// +optional
	APIServer APIServer `json:"apiServer,omitzero"`

	// ControllerManager sizes kube-controller-manager.
	// +optional
	ControllerManager Component `json:"controllerManager,omitzero"`

	// Scheduler sizes kube-scheduler.
	// +optional
	Scheduler Component `json:"scheduler,omitzero"`

	// Konnectivity is the tunnel from the API to the workers.
	// +optional
	Konnectivity Konnectivity `json:"konnectivity,omitzero"`
}

// KamajiControlPlane is Cozystack 0.30's place for the components' sizes.
type KamajiControlPlane struct {
	// APIServer sizes kube-apiserver.
	// +optional
	APIServer Component `json:"apiServer,omitzero"`

	// ControllerManager sizes kube-controller-manager.
	// +optional
	ControllerManager Component `json:"controllerManager,omitzero"`

	// Scheduler sizes kube-scheduler.
	// +optional
	Scheduler Component `json:"scheduler,omitzero"`

	// Addons holds the tunnel.
	// +optional
	Addons KamajiAddons `json:"addons,omitzero"`
}

// KamajiAddons holds the tunnel.
type KamajiAddons struct {
	// Konnectivity is the tunnel from the API to the workers.
	// +optional
	Konnectivity Konnectivity `json:"konnectivity,omitzero"`
}

// Konnectivity is the tunnel from the API to the workers.
type Konnectivity struct {
	// Server sizes the tunnel's server.
	// +optional
	Server Component `json:"server,omitzero"`
}

// APIServer is kube-apiserver.
type APIServer struct {
	Component `json:",inline"`

	// ExtraArgs must be empty.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=4096
	// +listType=atomic
	// +optional
	ExtraArgs []string `json:"extraArgs,omitempty"`

	// ExtraVolumes must be empty.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	ExtraVolumes []runtime.RawExtension `json:"extraVolumes,omitempty"`

	// ExtraVolumeMounts must be empty.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	ExtraVolumeMounts []runtime.RawExtension `json:"extraVolumeMounts,omitempty"`
}

// A Component is one container of the control plane.
type Component struct {
	// ResourcesPreset is a series and a size, such as c1.medium, or one of Skerry's presets.
	// The series t1, c1, s1, u1 and m1 have 0.5, 1, 2, 4 and 8Gi for each CPU. The sizes nano,
	// micro, small, medium, large, xlarge, 2xlarge and 4xlarge double from 250m to 32 CPUs.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^(|none|[tcsum]1[.]4xlarge|([tcsum]1[.])?(nano|micro|small|medium|large|xlarge|2xlarge))$')",message="must be a series (t1, c1, s1, u1, m1) and a size (nano, micro, small, medium, large, xlarge, 2xlarge, 4xlarge), such as c1.medium"
	// +optional
	ResourcesPreset string `json:"resourcesPreset,omitempty"`

	// Resources override the preset's CPU or memory, each on its own.
	// +optional
	Resources ComponentResources `json:"resources,omitzero"`
}

// ComponentResources also have the shape of a container's, as early releases of Cozystack had it.
type ComponentResources struct {
	Resources `json:",inline"`

	// Limits stand in for cpu and memory.
	// +optional
	Limits Resources `json:"limits,omitzero"`

	// Requests stand in for cpu and memory where there is no limit.
	// +optional
	Requests Resources `json:"requests,omitzero"`
}
