package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// A ClusterAccess gives one user of the host a role in a cluster, for a time.
// Deleting it revokes that. `skerry kubeconfig --role` creates one.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=skerry
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".spec.clusterRef.name"
// +kubebuilder:printcolumn:name="USER",type="string",JSONPath=".spec.user"
// +kubebuilder:printcolumn:name="ROLE",type="string",JSONPath=".spec.role"
// +kubebuilder:printcolumn:name="EXPIRES",type="string",JSONPath=".status.expires"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message"
type ClusterAccess struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create another ClusterAccess"
	Spec ClusterAccessSpec `json:"spec"`

	// +optional
	Status ClusterAccessStatus `json:"status,omitzero"`
}

// ClusterAccessList is a list of ClusterAccesses.
// +kubebuilder:object:root=true
type ClusterAccessList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterAccess `json:"items"`
}

// ClusterAccessSpec says who gets which role, where, and for how long.
type ClusterAccessSpec struct {
	// ClusterRef is the cluster.
	ClusterRef ClusterReference `json:"clusterRef"`

	// User is the requester's own name on the host. In the cluster, it has the prefix "host:".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	User string `json:"user"`

	// Role is view, edit or admin. The requester needs the verb of that name on
	// clusteraccesses, for the cluster's name.
	// +kubebuilder:validation:Enum=view;edit;admin
	Role string `json:"role"`

	// TTL is how long it lasts from its creation.
	// +kubebuilder:default="8h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10s') && duration(self) <= duration('24h')",message="must be between 10s and 24h"
	// +optional
	TTL metav1.Duration `json:"ttl,omitzero"`

	// PublicKey is the requester's, in PEM. The private key never leaves the requester.
	// +kubebuilder:validation:MaxLength=4096
	PublicKey string `json:"publicKey"`
}

// ClusterAccessStatus holds what a kubeconfig needs beside the private key. None of it is secret.
type ClusterAccessStatus struct {
	// Message says what it waits for, or why it was refused.
	// +optional
	Message string `json:"message,omitempty"`

	// Refused is true if waiting will not help.
	// +optional
	Refused bool `json:"refused,omitempty"`

	// ControlPlaneUID keeps the access from reaching a later cluster of the same name.
	// +optional
	ControlPlaneUID string `json:"controlPlaneUID,omitempty"`

	// Certificate is the client certificate, in PEM. It is set once the role is in force.
	// +optional
	Certificate string `json:"certificate,omitempty"`

	// CA is the cluster's certificate authority, in PEM.
	// +optional
	CA string `json:"ca,omitempty"`

	// Expires is when the certificate ends, and the ClusterAccess is deleted.
	// +optional
	Expires *metav1.Time `json:"expires,omitempty"`
}
