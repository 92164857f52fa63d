// Package v1alpha1 holds the kinds that teams write. Each is the one schema of
// all its variants: namespaced, cluster-scoped, claim and compatible.
//
// +kubebuilder:object:generate=true
// +groupName=skerry.dev
// +versionName=v1alpha1
package v1alpha1

import "k8s.io/apimachinery/pkg/runtime/schema"

// GroupVersion is the API group and version of this package's kinds.
var GroupVersion = schema.GroupVersion{Group: "skerry.dev", Version: "v1alpha1"}
