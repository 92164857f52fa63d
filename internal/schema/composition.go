package schema

import (
	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/catalog"
)

// Composition is the variant's default Composition: one step, which runs its
// function with the Catalog.
//
// The step names the function's folder under package/. What Crossplane calls an
// installed function depends on the registry that it came from, so that name is
// filled in when the package is built.
func (v Variant) Composition() *xpextv1.Composition {
	return &xpextv1.Composition{
		TypeMeta:   metav1.TypeMeta{APIVersion: xpextv1.SchemeGroupVersion.String(), Kind: xpextv1.CompositionKind},
		ObjectMeta: metav1.ObjectMeta{Name: v.Name()},
		Spec: xpextv1.CompositionSpec{
			CompositeTypeRef: xpextv1.TypeReferenceTo(v.GroupVersionKind()),
			Mode:             xpextv1.CompositionModePipeline,
			Pipeline: []xpextv1.PipelineStep{{
				Step:        "compose",
				FunctionRef: &xpextv1.FunctionReference{Name: v.Function},
				// The function asks for these too. Declaring them saves a call.
				Requirements: &xpextv1.FunctionRequirements{
					RequiredResources: []xpextv1.RequiredResourceSelector{{
						RequirementName: "catalog",
						APIVersion:      "infra." + Group + "/" + Version,
						Kind:            "Catalog",
						Name:            new("default"),
					}, {
						RequirementName: "catalog-revisions",
						APIVersion:      "infra." + Group + "/" + Version,
						Kind:            "CatalogRevision",
						MatchLabels:     catalog.RevisionLabels(),
					}},
				},
			}},
		},
	}
}
