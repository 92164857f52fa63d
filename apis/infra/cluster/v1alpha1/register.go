// Package v1alpha1 holds the cluster-scoped managed resources: thin types over
// the parameters and controllers of the namespaced ones.
//
// +kubebuilder:object:generate=true
// +groupName=infra.skerry.dev
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "infra.skerry.dev", Version: "v1alpha1"}

// AddToScheme registers this package's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&ControlPlane{}, &ControlPlaneList{},
		&NodePool{}, &NodePoolList{},
		&GPUDevice{}, &GPUDeviceList{},
		&Addon{}, &AddonList{},
		&ProviderConfig{}, &ProviderConfigList{},
		&ProviderConfigUsage{}, &ProviderConfigUsageList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// Placement stands in for the namespace that a cluster-scoped resource lacks.
type Placement struct {
	// TargetNamespace holds the resource's host objects, and the Secrets and
	// ConfigMaps that it names.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: make another resource"
	TargetNamespace string `json:"targetNamespace"`
}
