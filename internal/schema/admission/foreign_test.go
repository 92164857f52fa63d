package admission_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/skerry-dev/skerry/internal/schema"
	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/must"
)

// Releases have served these kinds with Skerry's schema, and stored its defaults.
func TestOtherProductsKindsKeepSkerrysFieldsAndDefaults(t *testing.T) {
	crds, err := admission.Definitions()
	must.Succeed(t, err)
	roots := map[string]extv1.JSONSchemaProps{}
	for _, crd := range crds {
		roots[crd.Name] = *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	var compare func(path string, ours, theirs extv1.JSONSchemaProps)
	compare = func(path string, ours, theirs extv1.JSONSchemaProps) {
		if ours.Type != theirs.Type || ours.XIntOrString != theirs.XIntOrString || !cmp.Equal(ours.Default, theirs.Default) {
			t.Errorf("%s is missing, or has another type or default", path)
			return
		}
		for name, field := range ours.Properties {
			compare(path+"."+name, field, theirs.Properties[name])
		}
		if ours.Items != nil {
			compare(path+"[]", *ours.Items.Schema, *theirs.Items.Schema)
		}
		if values := ours.AdditionalProperties; values != nil && values.Schema != nil {
			compare(path+".*", *values.Schema, *theirs.AdditionalProperties.Schema)
		}
	}
	for _, v := range schema.Variants {
		if ours := schema.Over(v.Source)[0]; v.Foreign {
			for _, part := range []string{"spec", "status"} {
				own := roots[ours.Name()].Properties[part]
				delete(own.Properties, "crossplane") // It names the kind's own Composition.
				compare(v.Name()+": "+part, own, roots[v.Name()].Properties[part])
			}
		}
	}
}
