package ops

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/internal/schema"
)

// The marks that Argo CD and Flux leave on what they apply.
const (
	argoTracking  = "argocd.argoproj.io/tracking-id"
	argoInstance  = "argocd.argoproj.io/instance"
	argoManager   = "argocd-controller"
	fluxKustomize = "kustomize.toolkit.fluxcd.io/"
	fluxHelm      = "helm.toolkit.fluxcd.io/"
)

// Manifest returns the object as its team would keep it in Git.
func (w Written) Manifest() *unstructured.Unstructured {
	stored := w.DeepCopy()
	m := &unstructured.Unstructured{Object: map[string]any{"spec": stored.Object["spec"]}}
	m.SetGroupVersionKind(w.GroupVersionKind())
	m.SetNamespace(w.GetNamespace())
	m.SetName(w.GetName())
	m.SetLabels(w.GetLabels())
	m.SetAnnotations(w.GetAnnotations())
	for _, path := range w.machinery() {
		unstructured.RemoveNestedField(m.Object, path...)
	}
	for _, path := range [][]string{{"spec", "crossplane"}, {"metadata", "labels"}, {"metadata", "annotations"}} {
		if fields, _, _ := unstructured.NestedMap(m.Object, path...); len(fields) == 0 {
			unstructured.RemoveNestedField(m.Object, path...)
		}
	}
	return m
}

// machinery lists the fields that Crossplane and other tools write.
func (w Written) machinery() [][]string {
	paths := [][]string{{"metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"}, {"metadata", "annotations", argoTracking}}
	for _, label := range []string{"crossplane.io/composite", argoInstance, fluxKustomize + "name", fluxKustomize + "namespace", fluxHelm + "name", fluxHelm + "namespace"} {
		paths = append(paths, []string{"metadata", "labels", label})
	}
	variant, _ := schema.Find(w.GroupVersionKind().GroupKind())
	// A claim and its composite have Crossplane's fields directly in the spec.
	for _, parent := range [][]string{{"spec"}, {"spec", "crossplane"}} {
		at := func(fields ...string) []string { return slices.Concat(parent, fields) }
		paths = append(paths, at("resourceRef"), at("resourceRefs"))
		if w.Text(at("compositionUpdatePolicy")...) != "Manual" {
			paths = append(paths, at("compositionUpdatePolicy"), at("compositionRevisionRef"))
		}
		if w.Text(at("compositionRef", "name")...) == variant.Name() {
			paths = append(paths, at("compositionRef"))
		}
	}
	return paths
}

// ManagedBy names the Argo CD or Flux object that would undo an edit, or is "".
func ManagedBy(object metav1.Object) string {
	labels := object.GetLabels()
	switch {
	case labels[fluxKustomize+"name"] != "":
		return "Flux (Kustomization " + labels[fluxKustomize+"namespace"] + "/" + labels[fluxKustomize+"name"] + ")"
	case labels[fluxHelm+"name"] != "":
		return "Flux (HelmRelease " + labels[fluxHelm+"namespace"] + "/" + labels[fluxHelm+"name"] + ")"
	case cmp.Or(object.GetAnnotations()[argoTracking], labels[argoInstance]) != "",
		slices.ContainsFunc(object.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool { return f.Manager == argoManager }):
		return "Argo CD"
	}
	return ""
}
