// Package v1alpha1 holds Nova's ML kinds.
//
// A spec here embeds Skerry's, which has all of Nova's fields today. A field that
// Nova adds or reads differently is declared beside it, where it shadows Skerry's
// in Go as in the generated schema, and Convert gives it its effect.
//
// +kubebuilder:object:generate=true
// +groupName=apps.nova-platform.io
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	skerry "github.com/skerry-dev/skerry/apis/v1alpha1"
)

// Group is the API group of this package's kinds.
const Group = "apps.nova-platform.io"

// An MLCluster is the ML stack in the words of Nova.
// +kubebuilder:object:root=true
type MLCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MLClusterSpec `json:"spec"`
	// +kubebuilder:validation:Schemaless
	// +optional
	Status skerry.MLStatus `json:"status,omitzero"`
}

// MLClusterSpec is what an admin asks for.
type MLClusterSpec struct {
	// +kubebuilder:validation:Schemaless
	skerry.MLClusterSpec `json:",inline"`
}

// Convert returns the spec in Skerry's words.
func (s MLClusterSpec) Convert() skerry.MLClusterSpec { return s.MLClusterSpec }

// An MLInfrastructure is the GPU Operator in the words of Nova.
// +kubebuilder:object:root=true
type MLInfrastructure struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MLInfrastructureSpec `json:"spec"`
	// +kubebuilder:validation:Schemaless
	// +optional
	Status skerry.MLStatus `json:"status,omitzero"`
}

// MLInfrastructureSpec is what an admin asks for.
type MLInfrastructureSpec struct {
	// +kubebuilder:validation:Schemaless
	skerry.MLInfrastructureSpec `json:",inline"`
}

// Convert returns the spec in Skerry's words.
func (s MLInfrastructureSpec) Convert() skerry.MLInfrastructureSpec { return s.MLInfrastructureSpec }
