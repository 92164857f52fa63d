// Package v1beta1 has the few fields of CDI's DataVolume that Skerry uses.
// Skerry's go.mod puts it in place of CDI's own module, which kubevirt.io/api
// imports for DataVolumeSpec.
//
// Decoding drops every other field. Create, read, patch and delete a DataVolume
// with these types, and never update one.
//
// +kubebuilder:object:generate=true
// +kubebuilder:skip
package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// SchemeGroupVersion is the API of these types.
var SchemeGroupVersion = schema.GroupVersion{Group: "cdi.kubevirt.io", Version: "v1beta1"}

// AddToScheme registers these types.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(SchemeGroupVersion, &DataVolume{}, &DataVolumeList{})
	metav1.AddToGroupVersion(s, SchemeGroupVersion)
	return nil
}

// A DataVolume is a PersistentVolumeClaim that CDI creates and fills.
//
// +kubebuilder:object:root=true
type DataVolume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   DataVolumeSpec   `json:"spec"`
	Status DataVolumeStatus `json:"status,omitempty"`
}

// DataVolumeList is a list of DataVolumes.
//
// +kubebuilder:object:root=true
type DataVolumeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`

	Items []DataVolume `json:"items"`
}

// DataVolumeSpec describes the claim, by one of PVC and Storage, and its content.
type DataVolumeSpec struct {
	Source  *DataVolumeSource                 `json:"source,omitempty"`
	PVC     *corev1.PersistentVolumeClaimSpec `json:"pvc,omitempty"`
	Storage *StorageSpec                      `json:"storage,omitempty"`
}

// DataVolumeSource is where the content comes from.
type DataVolumeSource struct {
	Blank    *DataVolumeBlankImage     `json:"blank,omitempty"`
	PVC      *DataVolumeSourcePVC      `json:"pvc,omitempty"`
	Snapshot *DataVolumeSourceSnapshot `json:"snapshot,omitempty"`
}

// DataVolumeSourcePVC asks for a copy of a claim, in any namespace.
type DataVolumeSourcePVC struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// DataVolumeSourceSnapshot asks for a copy of a VolumeSnapshot, in any namespace.
type DataVolumeSourceSnapshot struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// DataVolumeBlankImage asks for an empty disk.
type DataVolumeBlankImage struct{}

// StorageSpec is a claim whose unset modes CDI takes from the class's StorageProfile.
type StorageSpec struct {
	AccessModes      []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`
	Resources        corev1.VolumeResourceRequirements   `json:"resources,omitempty"`
	StorageClassName *string                             `json:"storageClassName,omitempty"`
	VolumeMode       *corev1.PersistentVolumeMode        `json:"volumeMode,omitempty"`
}

// DataVolumeStatus is what CDI reports.
type DataVolumeStatus struct {
	ClaimName string          `json:"claimName,omitempty"`
	Phase     DataVolumePhase `json:"phase,omitempty"`
}

// DataVolumePhase is how far CDI has come.
type DataVolumePhase string

// Succeeded is the phase of a DataVolume that can be used.
const Succeeded DataVolumePhase = "Succeeded"
