// Package kamaji describes and builds the Kamaji objects behind a control plane.
//
// Kamaji's own Go module depends on all of Kubernetes, so the types here are a
// subset of its API: the fields that Skerry reads or writes. Change a stored
// object only by patch or server-side apply, since an update would drop the rest.
//
// +kubebuilder:skip
// +kubebuilder:object:generate=true
package kamaji

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is Kamaji's API group and version.
var GroupVersion = schema.GroupVersion{Group: "kamaji.clastix.io", Version: "v1alpha1"}

// Labels and annotations that Kamaji reads or sets.
const (
	// LabelName marks everything that Kamaji makes for one TenantControlPlane.
	// Its Service selects on this label alone, so no other pod may carry it.
	LabelName = "kamaji.clastix.io/name"
	// LabelComponent tells those objects apart.
	LabelComponent = "kamaji.clastix.io/component"
	// AnnotationRotate, when empty on a Secret, asks for new certificates.
	// Kamaji answers by setting it to the time of the rotation.
	AnnotationRotate = "certs.kamaji.clastix.io/rotate"
)

// Keys of the Secrets that Kamaji writes. The ".conf" kubeconfigs point at the
// control plane's endpoint, and the ".svc" ones at its Service's DNS name.
const (
	KeyAdmin             = "admin.conf"
	KeyAdminService      = "admin.svc"
	KeySuperAdmin        = "super-admin.conf"
	KeySuperAdminService = "super-admin.svc"
	KeyCACertificate     = "ca.crt"
)

// FinalizerDataStoreSecret keeps the datastore Secret until Kamaji has erased the tenant's data.
const FinalizerDataStoreSecret = "finalizer.kamaji.clastix.io/datastore-secret"

// AdminSecret names the Secret that holds a control plane's admin kubeconfigs.
func AdminSecret(controlPlane string) string { return controlPlane + "-admin-kubeconfig" }

// DataStoreSecret names the Secret that holds a control plane's datastore credentials.
func DataStoreSecret(controlPlane string) string { return controlPlane + "-datastore-config" }

// Ports of a control plane's Service.
const (
	APIPort          = 6443
	KonnectivityPort = 8132
)

// AddToScheme registers TenantControlPlane and DataStore.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &TenantControlPlane{}, &TenantControlPlaneList{}, &DataStore{}, &DataStoreList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
