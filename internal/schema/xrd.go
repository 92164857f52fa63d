package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// crossplaneColumns are the printer columns that Crossplane adds by itself.
var crossplaneColumns = []string{"SYNCED", "READY", "AGE"}

// XRD derives the variant's definition from the CRDs that controller-gen made
// of its source and, if it is foreign, of its own Go type.
func (v Variant) XRD(source, own *extv1.CustomResourceDefinition) (*xpextv1.CompositeResourceDefinition, error) {
	version := source.Spec.Versions[0].DeepCopy()
	if v.Foreign {
		if own == nil {
			return nil, fmt.Errorf("cannot derive %s: apis/ has no root type of it", v.Name())
		}
		version.Schema.OpenAPIV3Schema = new(overlay(*version.Schema.OpenAPIV3Schema, *own.Spec.Versions[0].Schema.OpenAPIV3Schema))
	}
	if err := v.tailor(version.Schema.OpenAPIV3Schema); err != nil {
		return nil, fmt.Errorf("cannot derive %s from %s: %w", v.Name(), v.Source, err)
	}
	raw, err := json.Marshal(version.Schema.OpenAPIV3Schema)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the schema of %s: %w", v.Name(), err)
	}

	xrd := &xpextv1.CompositeResourceDefinition{
		// Versions 1 and 2 of the XRD API agree on every field used here.
		TypeMeta:   metav1.TypeMeta{APIVersion: xpextv1.Group + "/v2", Kind: xpextv1.CompositeResourceDefinitionKind},
		ObjectMeta: metav1.ObjectMeta{Name: v.Name()},
		Spec: xpextv1.CompositeResourceDefinitionSpec{
			Group:                 v.Group,
			Names:                 *v.definition(),
			Scope:                 &v.Scope,
			DefaultCompositionRef: &xpextv1.CompositionReference{Name: v.Name()},
			Versions: []xpextv1.CompositeResourceDefinitionVersion{{
				Name:          Version,
				Served:        true,
				Referenceable: true,
				Schema:        &xpextv1.CompositeResourceValidation{OpenAPIV3Schema: runtime.RawExtension{Raw: raw}},
				AdditionalPrinterColumns: slices.DeleteFunc(version.AdditionalPrinterColumns, func(c extv1.CustomResourceColumnDefinition) bool {
					return slices.Contains(crossplaneColumns, strings.ToUpper(c.Name))
				}),
			}},
		},
	}
	if v.Claim != nil {
		// Only version 1 has claims.
		xrd.APIVersion = xpextv1.SchemeGroupVersion.String()
		xrd.Spec.ClaimNames = v.Claim.definition()
		// A claim made again must not meet the remains of its last cluster.
		xrd.Spec.DefaultCompositeDeletePolicy = new(xpv2.CompositeDeleteForeground)
	}
	return xrd, nil
}

func (v Variant) tailor(root *extv1.JSONSchemaProps) error {
	for _, path := range v.Omit {
		if err := editParent(root, path, func(parent *extv1.JSONSchemaProps, field string) {
			delete(parent.Properties, field)
			parent.Required = slices.DeleteFunc(parent.Required, func(r string) bool { return r == field })
		}); err != nil {
			return err
		}
	}
	for _, path := range v.Require {
		if err := editParent(root, path, func(parent *extv1.JSONSchemaProps, field string) {
			parent.Required = append(parent.Required, field)
		}); err != nil {
			return err
		}
	}
	for _, r := range v.Rules {
		if err := edit(root, r.Path, func(s *extv1.JSONSchemaProps) {
			s.XValidations = append(s.XValidations, extv1.ValidationRule{Rule: r.Rule, Message: r.Message})
		}); err != nil {
			return err
		}
	}
	return nil
}

// edit changes the schema at a dotted path. The empty path is s itself.
func edit(s *extv1.JSONSchemaProps, path string, change func(*extv1.JSONSchemaProps)) error {
	if path == "" {
		change(s)
		return nil
	}
	field, rest, _ := strings.Cut(path, ".")
	child, ok := s.Properties[field]
	if !ok {
		return fmt.Errorf("the schema has no field %q", field)
	}
	err := edit(&child, rest, change)
	s.Properties[field] = child
	return err
}

// editParent changes the object that holds the field at a dotted path.
func editParent(root *extv1.JSONSchemaProps, path string, change func(parent *extv1.JSONSchemaProps, field string)) error {
	if err := edit(root, path, func(*extv1.JSONSchemaProps) {}); err != nil {
		return err
	}
	dot := strings.LastIndex(path, ".")
	return edit(root, path[:max(dot, 0)], func(parent *extv1.JSONSchemaProps) { change(parent, path[dot+1:]) })
}
