package v1alpha1

// Hibernation releases a cluster's VMs and stops its control plane. Its data
// and volumes stay.
type Hibernation struct {
	// Enabled puts the cluster to sleep until it is set back.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Schedules put the cluster to sleep and wake it at set times.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Schedules []HibernationSchedule `json:"schedules,omitempty"`
}

// A HibernationSchedule is a pair of recurring times.
// +kubebuilder:validation:XValidation:rule="has(self.sleep) || has(self.wake)",message="set sleep, wake or both"
type HibernationSchedule struct {
	// Sleep is a cron expression, such as "0 20 * * MON-FRI".
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Sleep string `json:"sleep,omitempty"`

	// Wake is a cron expression, such as "0 7 * * MON-FRI".
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Wake string `json:"wake,omitempty"`

	// TimeZone is an IANA name, such as Europe/Zurich. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// PowerState says where a cluster is between sleep and waking.
type PowerState string

// The states of a cluster's power, in the order in which they follow each other.
const (
	PowerAwake         PowerState = "Awake"
	PowerFallingAsleep PowerState = "FallingAsleep"
	PowerAsleep        PowerState = "Asleep"
	PowerWaking        PowerState = "Waking"
)

// Hibernating reports whether the cluster should have no VMs.
func (s PowerState) Hibernating() bool { return s == PowerFallingAsleep || s == PowerAsleep }
