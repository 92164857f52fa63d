package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GPUReservationKind is the kind of a GPUReservation.
const GPUReservationKind = "GPUReservation"

// A GPUReservation holds GPUs for a namespace from a start to an end, on top of
// its guarantee. They are lent until then, and reclaimed in time.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=skerry
// +kubebuilder:printcolumn:name="NAMESPACE",type="string",JSONPath=".spec.namespace"
// +kubebuilder:printcolumn:name="MODEL",type="string",JSONPath=".spec.model"
// +kubebuilder:printcolumn:name="COUNT",type="integer",JSONPath=".spec.count"
// +kubebuilder:printcolumn:name="START",type="string",JSONPath=".spec.start"
// +kubebuilder:printcolumn:name="END",type="string",JSONPath=".spec.end"
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message"
type GPUReservation struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec GPUReservationSpec `json:"spec"`
	// +optional
	Status GPUReservationStatus `json:"status,omitzero"`
}

// GPUReservationList is a list of GPUReservations.
// +kubebuilder:object:root=true
type GPUReservationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GPUReservation `json:"items"`
}

// GPUReservationSpec says who gets which GPUs, and when.
// +kubebuilder:validation:XValidation:rule="self.start < self.end",message="end is not after start: set a later end"
type GPUReservationSpec struct {
	// Namespace is the team's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// Model is a GPU model of the Catalog.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Model string `json:"model"`

	// Count is how many GPUs are held.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16000
	Count int32 `json:"count"`

	// Start is when they are free for the team, such as 2027-03-01T08:00:00Z.
	Start metav1.Time `json:"start"`

	// End is when they may be lent and reclaimed again. No node stops then.
	End metav1.Time `json:"end"`
}

// GPUReservationStatus says whether the GPUs can be held.
type GPUReservationStatus struct {
	// Phase is Pending, Active or Ended.
	// +optional
	Phase ReservationPhase `json:"phase,omitempty"`

	// Message says why not all of the GPUs are, or may be, held.
	// +optional
	Message string `json:"message,omitempty"`
}

// ReservationPhase is where a GPUReservation stands in time.
type ReservationPhase string

// The phases of a GPUReservation.
const (
	ReservationPending ReservationPhase = "Pending"
	ReservationActive  ReservationPhase = "Active"
	ReservationEnded   ReservationPhase = "Ended"
)
