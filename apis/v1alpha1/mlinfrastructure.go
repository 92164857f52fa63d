package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// An MLInfrastructure runs NVIDIA's GPU Operator in a cluster, and divides its GPUs.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mli,categories=skerry
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".spec.clusterRef.name"
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message",priority=1
type MLInfrastructure struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MLInfrastructureSpec `json:"spec"`
	// +optional
	Status MLStatus `json:"status,omitzero"`
}

// MLInfrastructureSpec is what a team asks for.
// +kubebuilder:validation:XValidation:rule="has(self.clusterRef) == has(oldSelf.clusterRef)",message="clusterRef cannot be added or removed: create another resource for the other target"
type MLInfrastructureSpec struct {
	// ClusterRef names the cluster to install into. A cluster-scoped kind may
	// leave it out to install into the host, where the Catalog allows that.
	// +optional
	ClusterRef *ClusterRef `json:"clusterRef,omitempty"`

	// NvidiaGPUOperator says how GPUs are divided. Left out, they stay whole.
	// +optional
	NvidiaGPUOperator NvidiaGPUOperator `json:"nvidiaGpuOperator,omitzero"`
}

// NvidiaGPUOperator says how NVIDIA's operator divides GPUs.
type NvidiaGPUOperator struct {
	// MIG cuts a GPU into isolated devices.
	// +optional
	MIG MIG `json:"mig,omitzero"`

	// TimeSlicing lets several pods take turns on one GPU.
	// +optional
	TimeSlicing TimeSlicing `json:"timeSlicing,omitzero"`
}

// MIG configures multi-instance GPUs. A node takes the profile that its label
// nvidia.com/mig.config names.
// +kubebuilder:validation:XValidation:rule="!self.enabled || has(self.strategy)",message="strategy is required while mig is enabled: set it to single or mixed"
// +kubebuilder:validation:XValidation:rule="!self.enabled || has(self.configRef)",message="configRef is required while mig is enabled: name the ConfigMap that holds the profiles"
type MIG struct {
	// Enabled runs the MIG manager.
	// +kubebuilder:default=false
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Strategy is single, where every device is an nvidia.com/gpu, or mixed,
	// where each size is a resource of its own.
	// +kubebuilder:validation:Enum=single;mixed
	// +optional
	Strategy string `json:"strategy,omitempty"`

	// ConfigRef names a ConfigMap with the profiles under the key config.yaml.
	// +optional
	ConfigRef ObjectName `json:"configRef,omitempty"`
}

// TimeSlicing configures NVIDIA's device plugin.
// +kubebuilder:validation:XValidation:rule="!self.enabled || has(self.configRef)",message="configRef is required while timeSlicing is enabled: name the ConfigMap that holds the entries"
type TimeSlicing struct {
	// Enabled gives the device plugin the ConfigMap.
	// +kubebuilder:default=false
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// ConfigRef names a ConfigMap with an entry under each key. The only entry,
	// or the one named default or any, applies to every node whose label
	// nvidia.com/device-plugin.config names no other.
	// +optional
	ConfigRef ObjectName `json:"configRef,omitempty"`
}
