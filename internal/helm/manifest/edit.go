package manifest

import (
	"encoding/base64"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/internal/catalog"
)

// Helm's annotations.
const (
	HookAnnotation   = "helm.sh/hook"
	policyAnnotation = "helm.sh/resource-policy"
)

// RerunAnnotation, set to "true" on a release's Job, has it made anew when it has
// failed or was deleted. Any other Job runs only when its template changes.
const RerunAnnotation = "skerry.dev/rerun"

// EveryKind stands for all kinds in Edits.Keep.
const EveryKind = "*"

// Edits are what Skerry changes in every object that it installs.
type Edits struct {
	// Keep lists the kinds that Helm must never delete.
	Keep []string `json:"keep,omitempty"`
	// ImageMirror replaces the registry of every container's image.
	ImageMirror string `json:"imageMirror,omitempty"`
}

// Keeps reports whether objects of a kind outlive their release. Deleting a
// Namespace or a CRD would take other people's objects with it.
func (e Edits) Keeps(kind string) bool {
	return kind == "Namespace" || kind == "CustomResourceDefinition" ||
		slices.Contains(e.Keep, kind) || slices.Contains(e.Keep, EveryKind)
}

// Apply edits o in place.
func (e Edits) Apply(o *Object) {
	if e.Keeps(o.GetKind()) && !IsHook(o) {
		setMetadata(o, "annotations", policyAnnotation, "keep")
	}
	if !IsCRD(o) {
		dropNulls(o.Object)
	}
	if e.ImageMirror != "" && !IsCRD(o) {
		mirrorContainers(o.Object, e.ImageMirror)
	}
	if o.GetAPIVersion() == "v1" && o.GetKind() == "Secret" {
		foldStringData(o)
	}
}

// Own marks o as Helm marks the objects of a release.
func Own(o *Object, namespace, release string) {
	setMetadata(o, "labels", "app.kubernetes.io/managed-by", "Helm")
	setMetadata(o, "annotations", "meta.helm.sh/release-name", release)
	setMetadata(o, "annotations", "meta.helm.sh/release-namespace", namespace)
}

// Owned reports whether annotations carry the marks of Own.
func Owned(annotations map[string]string, namespace, release string) bool {
	return annotations["meta.helm.sh/release-name"] == release && annotations["meta.helm.sh/release-namespace"] == namespace
}

// setMetadata keeps the other entries even where one is not a string, which the
// accessors of Object would all drop without a word.
func setMetadata(o *Object, field, key, value string) {
	metadata, _ := o.Object["metadata"].(map[string]any)
	entries, ok := metadata[field].(map[string]any)
	if !ok {
		entries = map[string]any{}
		metadata[field] = entries
	}
	entries[key] = value
}

// dropNulls removes the empty fields that templates leave behind. The API server
// drops them from an object that is created, but refuses a custom resource that
// is applied with them. Among Helm values, as in a HelmRelease, null has a meaning.
func dropNulls(node any) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			dropNulls(child)
		}
	case map[string]any:
		for key, child := range node {
			if child == nil {
				delete(node, key)
			} else if key != "values" && key != "valuesObject" {
				dropNulls(child)
			}
		}
	}
}

// foldStringData moves stringData into data. The API server tracks no owner for
// the former, so an edit to such a Secret would not show as drift.
func foldStringData(o *Object) {
	plain, found, err := unstructured.NestedStringMap(o.Object, "stringData")
	if !found || err != nil {
		return
	}
	data, ok := o.Object["data"].(map[string]any)
	if !ok {
		data = map[string]any{}
	}
	for key, value := range plain {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	o.Object["data"] = data
	delete(o.Object, "stringData")
}

// mirrorContainers finds pod specs at any depth, those in custom resources too.
func mirrorContainers(node any, mirror string) {
	switch node := node.(type) {
	case []any:
		for _, child := range node {
			mirrorContainers(child, mirror)
		}
	case map[string]any:
		for key, child := range node {
			if containers, ok := child.([]any); ok && (key == "containers" || key == "initContainers") {
				mirrorImages(containers, mirror)
			} else {
				mirrorContainers(child, mirror)
			}
		}
	}
}

func mirrorImages(containers []any, mirror string) {
	for _, item := range containers {
		container, _ := item.(map[string]any)
		if image, _ := container["image"].(string); image != "" {
			container["image"] = catalog.Mirrored(image, mirror)
		}
	}
}
