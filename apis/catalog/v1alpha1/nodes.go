package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// An InstanceType is a VM size.
type InstanceType struct {
	infra.Resources `json:",inline"`

	// Disabled withdraws the type. Groups that have it keep it.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// Nodes holds the timing of workers, and how they leave a host that is drained.
type Nodes struct {
	// LiveMigration lets a VM without GPUs migrate off a host that is drained.
	// Set it only where the host's network keeps a VM's address. Otherwise the
	// node is drained and replaced. While it is unset, a VM that was created to
	// migrate still does; false has that one replaced too.
	// +optional
	LiveMigration *bool `json:"liveMigration,omitempty"`

	// MigrationTimeout is how long a VM may take to migrate off a host that is
	// drained. After that its node is drained and replaced.
	// +optional
	MigrationTimeout Timeout `json:"migrationTimeout,omitempty"`

	// ScaleDownAfter is how long a node may be unneeded before it is removed,
	// unless its group says otherwise.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(ms|s|m|h))+$')",message="must be a duration, such as 10m or 1h30m"
	// +optional
	ScaleDownAfter *metav1.Duration `json:"scaleDownAfter,omitempty"`

	// MaxScaleDownAfter bounds the scaleDownAfter of groups with GPUs.
	// +optional
	MaxScaleDownAfter Timeout `json:"maxScaleDownAfter,omitempty"`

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

	// RepairBackoff is the pause between repairs. It doubles until all of the group's nodes are Ready.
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

// A Duration is a length of time that may be zero, such as 0s or 1h30m.
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(s|m|h)){1,3}$`
type Duration string

// Duration returns the length, or zero if it is not set.
func (d Duration) Duration() time.Duration { return Timeout(d).Duration() }
