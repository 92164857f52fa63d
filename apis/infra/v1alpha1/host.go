package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A HostCapacity is what the provider last counted on the host of the
// ClusterProviderConfig of the same name, if that has labels. New clusters are placed by it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=skerry
// +kubebuilder:printcolumn:name="REACHABLE",type="boolean",JSONPath=".status.reachable"
// +kubebuilder:printcolumn:name="FREE CPU",type="string",JSONPath=".status.free.cpu"
// +kubebuilder:printcolumn:name="FREE MEMORY",type="string",JSONPath=".status.free.memory"
type HostCapacity struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Status HostCapacityStatus `json:"status,omitzero"`
}

// HostCapacityList is a list of HostCapacities.
// +kubebuilder:object:root=true
type HostCapacityList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []HostCapacity `json:"items"`
}

// HostCapacityStatus counts CPU, memory, and GPUs by model.
type HostCapacityStatus struct {
	// Reachable is false while the host's API does not answer.
	// +optional
	Reachable bool `json:"reachable"`

	// Total is what the host's schedulable nodes offer.
	// +optional
	Total corev1.ResourceList `json:"total,omitempty"`

	// Free is that, less what its VMs take or wait for.
	// +optional
	Free corev1.ResourceList `json:"free,omitempty"`
}

// HostCapacityKind is the HostCapacity's kind.
const HostCapacityKind = "HostCapacity"
