package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// TypeBackedUp is true while a cluster's latest backup is a good one.
const TypeBackedUp xpv2.ConditionType = "BackedUp"

// A BackupPolicy says when a cluster is backed up, and how many backups are kept.
type BackupPolicy struct {
	// Schedule is a cron expression, such as "0 3 * * *". Without it, backups are taken only on request.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// TimeZone is an IANA name, such as Europe/Zurich. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// Keep is how many good scheduled backups are kept. Others stay until they are deleted.
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	Keep int32 `json:"keep,omitempty"`

	// Volumes includes the data of the cluster's volumes.
	// +kubebuilder:default=true
	// +optional
	Volumes *bool `json:"volumes,omitempty"`

	// Rehearse loads each scheduled backup into a scratch control plane, to show that it restores.
	// +optional
	Rehearse bool `json:"rehearse,omitempty"`
}

// RestoreMode says whether a cluster that is made from a backup is the same cluster.
// +kubebuilder:validation:Enum=Clone;Move
type RestoreMode string

// The choices of RestoreMode.
const (
	RestoreClone RestoreMode = "Clone"
	RestoreMove  RestoreMode = "Move"
)

// A RestoreSource is the backup that a new cluster starts from.
type RestoreSource struct {
	// Backup names a ClusterBackup in the cluster's namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Backup string `json:"backup"`

	// Mode is Clone for a cluster with its own keys, or Move for one that takes
	// the original's place, so that its kubeconfigs and tokens keep working.
	// +kubebuilder:default=Clone
	// +optional
	Mode RestoreMode `json:"mode,omitempty"`
}
