package schema

import (
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/xcrd"
	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// CRDs returns what Crossplane makes of an XRD: the composite's CRD, then the claim's.
func CRDs(xrd *xpextv1.CompositeResourceDefinition) ([]*extv1.CustomResourceDefinition, error) {
	composite, err := xcrd.ForCompositeResource(xrd)
	if err != nil {
		return nil, fmt.Errorf("cannot derive the CRD of %s: %w", xrd.Name, err)
	}
	crds := []*extv1.CustomResourceDefinition{composite}
	if xrd.OffersClaim() {
		claim, err := xcrd.ForCompositeResourceClaim(xrd)
		if err != nil {
			return nil, fmt.Errorf("cannot derive the claim's CRD of %s: %w", xrd.Name, err)
		}
		crds = append(crds, claim)
	}
	for _, crd := range crds {
		crd.OwnerReferences = nil // The XRD has no UID before it is stored.
	}
	return crds, nil
}
