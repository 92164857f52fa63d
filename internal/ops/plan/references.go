package plan

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
	"github.com/skerry-dev/skerry/internal/names"
)

// A Reference is an object on the host that a part needs, and that nothing composes.
type Reference struct {
	metav1.TypeMeta
	client.ObjectKey
	By string
}

// References lists those of a composite's managed resources, each once.
func References(composed []*unstructured.Unstructured) (all []Reference) {
	need := func(by *unstructured.Unstructured, apiVersion, kind, namespace, name string) {
		ref := Reference{metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, client.ObjectKey{Namespace: namespace, Name: name}, describe(by)}
		made := slices.ContainsFunc(composed, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
		if name != "" && !made && !slices.ContainsFunc(all, func(r Reference) bool { return r.TypeMeta == ref.TypeMeta && r.ObjectKey == ref.ObjectKey }) {
			all = append(all, ref)
		}
	}
	for _, resource := range composed {
		if class, _ := parameters(resource)["storageClass"].(string); resource.GetKind() == infra.ControlPlaneKind && resource.GetAnnotations()[names.AnnotationPlacedOn] == "" {
			need(resource, "storage.k8s.io/v1", "StorageClass", "", class)
		}
		var spec infra.AddonParameters
		if resource.GetKind() != infra.AddonKind || runtime.DefaultUnstructuredConverter.FromUnstructured(parameters(resource), &spec) != nil {
			continue
		}
		target, _, _ := unstructured.NestedString(resource.Object, "spec", "targetNamespace")
		namespace := cmp.Or(resource.GetNamespace(), target)
		need(resource, infra.GroupVersion.String(), infra.ControlPlaneKind, cmp.Or(spec.ControlPlaneNamespace, namespace), spec.ControlPlane)
		for _, name := range inputs.HostSecrets(&spec) {
			need(resource, "v1", "Secret", namespace, name)
		}
		for _, copied := range spec.ConfigMaps {
			need(resource, "v1", "ConfigMap", namespace, copied.Name)
		}
	}
	return all
}
