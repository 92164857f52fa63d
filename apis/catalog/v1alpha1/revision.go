package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// RevisionKind is the CatalogRevision's kind.
const RevisionKind = "CatalogRevision"

// A CatalogRevision is a snapshot of the part of the Catalog that reaches clusters
// in waves, built-in defaults included. The provider makes one for each change,
// and deletes it when no cluster uses it any more.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=skerry
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="WAVE",type="string",JSONPath=".status.wave"
// +kubebuilder:printcolumn:name="PENDING",type="integer",JSONPath=".status.pending"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type CatalogRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CatalogRevisionSpec `json:"spec"`

	// +optional
	Status CatalogRevisionStatus `json:"status,omitzero"`
}

// CatalogRevisionList is a list of CatalogRevisions.
// +kubebuilder:object:root=true
type CatalogRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CatalogRevision `json:"items"`
}

// CatalogRevisionSpec holds the staged choices. The revision's name is their hash.
type CatalogRevisionSpec struct {
	// Release is Skerry's version.
	Release string `json:"release"`

	// Versions hold each minor's patch, image and gpuDriver.
	// +optional
	Versions map[string]Version `json:"versions,omitempty"`

	// Charts are the Catalog's.
	// +optional
	Charts map[string]Chart `json:"charts,omitempty"`

	// Images are the Catalog's.
	// +optional
	Images Images `json:"images,omitzero"`

	// Mirror is the Catalog's.
	// +optional
	Mirror Mirror `json:"mirror,omitzero"`

	// Monitoring is the Catalog's.
	// +optional
	Monitoring Monitoring `json:"monitoring,omitzero"`
}

// RolloutPhase sums a revision's rollout up in a word.
type RolloutPhase string

// The phases of a rollout.
const (
	// RolloutProgressing has clusters that are changing or soaking.
	RolloutProgressing RolloutPhase = "Progressing"
	// RolloutWaiting has only clusters left that sleep, are unhealthy or wait for their windows.
	RolloutWaiting RolloutPhase = "Waiting"
	// RolloutHalted has a cluster that was healthy before its change, and is not now.
	RolloutHalted RolloutPhase = "Halted"
	// RolloutPaused follows the Catalog's rollout.paused.
	RolloutPaused RolloutPhase = "Paused"
	// RolloutComplete has reached every cluster.
	RolloutComplete RolloutPhase = "Complete"
	// RolloutSuperseded is an earlier revision, which some cluster still uses.
	RolloutSuperseded RolloutPhase = "Superseded"
)

// CatalogRevisionStatus says how far the revision has come.
type CatalogRevisionStatus struct {
	// Phase is Progressing, Waiting, Halted, Paused, Complete or Superseded.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// Wave is the one whose turn it is.
	// +optional
	Wave string `json:"wave,omitempty"`

	// Pending is how many clusters have yet to take a change.
	// +optional
	Pending int32 `json:"pending"`

	// Message names what halts the rollout.
	// +optional
	Message string `json:"message,omitempty"`

	// Promotion counts up each time that a revision has proven itself. The one
	// with the highest is the stable revision, which new clusters start with.
	// +optional
	Promotion int64 `json:"promotion,omitempty"`
}
