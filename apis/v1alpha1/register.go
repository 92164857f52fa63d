// Package v1alpha1 holds the kinds that teams write. That of a composite resource
// is the one schema of its namespaced, cluster-scoped and claim variants.
//
// +kubebuilder:object:generate=true
// +groupName=skerry.dev
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "skerry.dev", Version: "v1alpha1"}

// The kinds that the provider serves itself. The others are composite resources.
const (
	ClusterAccessKind  = "ClusterAccess"
	ClusterBackupKind  = "ClusterBackup"
	ClusterRestoreKind = "ClusterRestore"
)

// AddToScheme registers the kinds that the provider serves itself.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &ClusterAccess{}, &ClusterAccessList{}, &ClusterBackup{}, &ClusterBackupList{}, &ClusterRestore{}, &ClusterRestoreList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
