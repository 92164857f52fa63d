package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// A ClusterRestore replaces a cluster's objects and volumes with those of a
// backup. The cluster sleeps meanwhile, and is backed up first.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=skerry
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".spec.clusterRef.name"
// +kubebuilder:printcolumn:name="BACKUP",type="string",JSONPath=".spec.backup"
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message"
type ClusterRestore struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterRestoreSpec `json:"spec"`
	// +optional
	Status ClusterRestoreStatus `json:"status,omitzero"`
}

// ClusterRestoreList is a list of ClusterRestores.
// +kubebuilder:object:root=true
type ClusterRestoreList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterRestore `json:"items"`
}

// ClusterRestoreSpec says what to restore where.
type ClusterRestoreSpec struct {
	// ClusterRef is the cluster whose contents are replaced.
	ClusterRef ClusterReference `json:"clusterRef"`

	// Backup names a ClusterBackup in the same namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create another ClusterRestore"
	Backup string `json:"backup"`
}

// ClusterRestoreStatus records each step before it is taken.
type ClusterRestoreStatus struct {
	// Phase is Verifying, Staging, Sleeping, BackingUp, Replacing, Waking,
	// Completed or Failed. Before Replacing, none of the cluster's data has changed.
	// +optional
	Phase OperationPhase `json:"phase,omitempty"`

	// Message says what it waits for, or why it failed.
	// +optional
	Message string `json:"message,omitempty"`

	// ControlPlaneUID keeps the restore from reaching a later cluster of the same name.
	// +optional
	ControlPlaneUID string `json:"controlPlaneUID,omitempty"`

	// Keys is true if the backup's CAs and service account key replace the cluster's.
	// +optional
	Keys bool `json:"keys,omitempty"`

	// SafetyBackup names the ClusterBackup of what is replaced.
	// +optional
	SafetyBackup string `json:"safetyBackup,omitempty"`

	// Warnings lists what is left to the team.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`
}
