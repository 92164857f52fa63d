package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A ClusterBackup is a cluster's objects, keys, spec and volumes in the Catalog's
// store. Deleting it deletes them there. Deleting its cluster or its namespace does not.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=skerry
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".spec.clusterRef.name"
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="TAKEN",type="date",JSONPath=".status.taken"
// +kubebuilder:printcolumn:name="OBJECTS",type="integer",JSONPath=".status.objects.count"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message"
type ClusterBackup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterBackupSpec `json:"spec"`
	// +optional
	Status ClusterBackupStatus `json:"status,omitzero"`
}

// ClusterBackupList is a list of ClusterBackups.
// +kubebuilder:object:root=true
type ClusterBackupList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterBackup `json:"items"`
}

// A ClusterReference names a cluster in the same namespace.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: create another object for another cluster"
type ClusterReference struct {
	// Name of the cluster.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Kind is needed only where clusters of two kinds have that name.
	// +kubebuilder:validation:Enum=KubernetesCluster;KubernetesClusterClaim;XKubernetesCluster;Kubernetes
	// +optional
	Kind string `json:"kind,omitempty"`
}

// ClusterBackupSpec says what to back up.
type ClusterBackupSpec struct {
	// ClusterRef is the cluster to back up.
	ClusterRef ClusterReference `json:"clusterRef"`

	// Volumes includes the data of the cluster's volumes.
	// +kubebuilder:default=true
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: take another backup"
	// +optional
	Volumes *bool `json:"volumes,omitempty"`

	// Rehearse loads the backup into a scratch control plane, compares it, and
	// throws that away. It can be set at any time.
	// +optional
	Rehearse bool `json:"rehearse,omitempty"`
}

// An OperationPhase says how far a backup or a restore is.
type OperationPhase string

// The phases of a backup, a rehearsal and a restore. Each ends in Completed or Failed.
const (
	PhasePending   OperationPhase = "Pending"
	PhaseRunning   OperationPhase = "Running"
	PhaseCompleted OperationPhase = "Completed"
	PhaseFailed    OperationPhase = "Failed"

	PhaseVerifying OperationPhase = "Verifying"
	PhaseStaging   OperationPhase = "Staging"
	PhaseSleeping  OperationPhase = "Sleeping"
	PhaseBackingUp OperationPhase = "BackingUp"
	PhaseReplacing OperationPhase = "Replacing"
	PhaseWaking    OperationPhase = "Waking"
)

// Finished reports whether nothing more will happen.
func (p OperationPhase) Finished() bool { return p == PhaseCompleted || p == PhaseFailed }

// ClusterBackupStatus describes a backup. Only a Completed one can be restored.
type ClusterBackupStatus struct {
	// Phase is Pending, Running, Completed or Failed.
	// +optional
	Phase OperationPhase `json:"phase,omitempty"`

	// Message says what it waits for, or why it failed.
	// +optional
	Message string `json:"message,omitempty"`

	// Taken is when the objects were read.
	// +optional
	Taken *metav1.Time `json:"taken,omitempty"`

	// Checked is when the backup was last read back from the store.
	// +optional
	Checked *metav1.Time `json:"checked,omitempty"`

	// Scheduled is true of a backup that the cluster's backup.keep applies to.
	// +optional
	Scheduled bool `json:"scheduled,omitempty"`

	// Cluster describes the cluster as it was.
	// +optional
	Cluster BackedUpCluster `json:"cluster,omitzero"`

	// Objects describes the cluster's keys in etcd.
	// +optional
	Objects BackedUpObjects `json:"objects,omitzero"`

	// Volumes lists the volumes whose data the backup holds.
	// +listType=atomic
	// +optional
	Volumes []BackedUpVolume `json:"volumes,omitempty"`

	// Rehearsal is the outcome of spec.rehearse.
	// +optional
	Rehearsal Rehearsal `json:"rehearsal,omitzero"`
}

// BackedUpCluster describes the cluster that a backup was taken of.
type BackedUpCluster struct {
	// Kind is the kind that the team wrote.
	// +optional
	Kind string `json:"kind,omitempty"`

	// ControlPlane is the name of its TenantControlPlane.
	// +optional
	ControlPlane string `json:"controlPlane,omitempty"`

	// UID is that of its kube-system namespace. It tells the cluster from a later one of the same name.
	// +optional
	UID string `json:"uid,omitempty"`

	// Version is the release that it ran.
	// +optional
	Version string `json:"version,omitempty"`

	// Network holds its address ranges.
	// +optional
	Network infra.Network `json:"network,omitzero"`

	// Hosts are the public names of its API.
	// +kubebuilder:validation:MaxItems=17
	// +listType=atomic
	// +optional
	Hosts []infra.Hostname `json:"hosts,omitempty"`

	// Spec is its spec.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Spec *runtime.RawExtension `json:"spec,omitempty"`
}

// BackedUpObjects describes an archive of etcd keys.
type BackedUpObjects struct {
	// Revision is etcd's revision, at which every key was read.
	Revision int64 `json:"revision"`
	// Count is the number of keys.
	Count int64 `json:"count"`
	// Bytes is the size of their values.
	Bytes int64 `json:"bytes"`
	// CompressedBytes is the size of the archive.
	CompressedBytes int64 `json:"compressedBytes"`
	// SHA256 is the digest of the archive, before encryption.
	SHA256 string `json:"sha256"`
}

// A BackedUpVolume is one volume of a backup.
type BackedUpVolume struct {
	// Name is that of its DataVolume on the host.
	Name string `json:"name"`
	// Bytes is its capacity.
	Bytes int64 `json:"bytes"`
}

// A Rehearsal is a trial restore of a backup's objects.
type Rehearsal struct {
	// Phase is Pending, Running, Completed or Failed.
	// +optional
	Phase OperationPhase `json:"phase,omitempty"`

	// Message says what it waits for, or what it found.
	// +optional
	Message string `json:"message,omitempty"`

	// Started is when it began.
	// +optional
	Started *metav1.Time `json:"started,omitempty"`
}
