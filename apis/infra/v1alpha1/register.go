// Package v1alpha1 holds the namespaced managed resources, and the parameters
// that they share with their cluster-scoped twins.
//
// +kubebuilder:object:generate=true
// +groupName=infra.m.skerry.dev
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "infra.m.skerry.dev", Version: "v1alpha1"}

// The kinds of managed resource, in either scope.
const (
	ControlPlaneKind = "ControlPlane"
	NodePoolKind     = "NodePool"
	GPUDeviceKind    = "GPUDevice"
	AddonKind        = "Addon"
)

// AddToScheme registers this package's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&ControlPlane{}, &ControlPlaneList{},
		&NodePool{}, &NodePoolList{},
		&GPUDevice{}, &GPUDeviceList{},
		&Addon{}, &AddonList{},
		&HostCapacity{}, &HostCapacityList{},
		&ProviderConfig{}, &ProviderConfigList{},
		&ClusterProviderConfig{}, &ClusterProviderConfigList{},
		&ProviderConfigUsage{}, &ProviderConfigUsageList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
