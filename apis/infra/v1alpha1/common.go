package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A stage is what an unready resource waits for. It is the reason of its Ready
// condition, and a cluster's message starts with it.
const (
	StageControlPlane xpv2.ConditionReason = "ControlPlane"
	StageCapacity     xpv2.ConditionReason = "Capacity"
	StageBoot         xpv2.ConditionReason = "Boot"
	StageJoin         xpv2.ConditionReason = "Join"
	StageNetwork      xpv2.ConditionReason = "Network"
	StageGPUDriver    xpv2.ConditionReason = "GPUDriver"
	StageRollout      xpv2.ConditionReason = "Rollout"
	StageAddon        xpv2.ConditionReason = "Addon"
)

// A quantity has no length that CEL knows of, so its rule looks only at how it
// starts, and its pattern does the rest. Even `type(self) == int` costs too much.

// Resources are CPU and memory, either of which may be left out.
type Resources struct {
	// CPU is a number of cores, such as 2 or 500m.
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self > 0 : self >= '1' || self.startsWith('0.')",message="must be above zero, such as 2 or 500m"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is a quantity, such as 4Gi.
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self > 0 : self >= '1' || self.startsWith('0.')",message="must be above zero, such as 4Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,18}[a-zA-Z]{0,2}$`
	// +optional
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// Size is a resolved amount of CPU and memory.
type Size struct {
	// CPU is a number of cores.
	CPU resource.Quantity `json:"cpu"`

	// Memory is a quantity.
	Memory resource.Quantity `json:"memory"`
}

// Maintenance says when disruptive changes may start.
type Maintenance struct {
	// Windows are the only times at which nodes are replaced for a change, and
	// at which the Catalog's new patch versions and images are taken up.
	// Without any, edits apply at once and the Catalog's changes wait for refresh.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`

	// Refresh, given any new value, takes up the Catalog's current patch
	// version and images now.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Refresh string `json:"refresh,omitempty"`
}

// A Window is a recurring span of time.
type Window struct {
	// Cron says when it opens, in five fields, such as "0 2 * * SAT".
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Cron string `json:"cron"`

	// Duration says how long it stays open, such as 4h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(ms|s|m|h))+$') && duration(self) > duration('0s')",message="must be a duration above zero, such as 4h or 90m"
	Duration metav1.Duration `json:"duration"`

	// TimeZone is an IANA name, such as Europe/Zurich. The default is UTC.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// A Hostname is a DNS name, whose first label may be a wildcard.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^([*][.])?[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$')",message="must be a lower-case host name, such as app.example.com or *.example.com"
type Hostname string
