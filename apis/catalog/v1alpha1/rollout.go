package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Rollout says how a change of the Catalog, or of Skerry, reaches running clusters.
type Rollout struct {
	// Waves take their turns in order. A cluster is in the first that selects
	// it. Those that none selects come last.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=name
	// +optional
	Waves []Wave `json:"waves,omitempty"`

	// MaxConcurrent is how many clusters change at a time. The default is 5.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxConcurrent int32 `json:"maxConcurrent,omitempty"`

	// Soak is that of each wave that sets none. The default is 5m.
	// +optional
	Soak Duration `json:"soak,omitempty"`

	// Timeout is how long a cluster has to be healthy again after its change,
	// before it halts the rollout. The default is 30m.
	// +optional
	Timeout Timeout `json:"timeout,omitempty"`

	// Paused gives the change to no further cluster.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// A Wave is a set of clusters that take a change before the next set does.
type Wave struct {
	// Name is shown in plans and status.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Selector matches a cluster's labels, and its namespace as the label
	// skerry.dev/namespace. Without it, the wave has every cluster that is left.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Soak is how long each of its clusters must stay healthy with the change.
	// +optional
	Soak Duration `json:"soak,omitempty"`
}
