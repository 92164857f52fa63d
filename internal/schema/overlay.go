package schema

import (
	"cmp"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// overlay lays another product's schema over Skerry's, as its Go types shadow
// those that they embed. Objects and maps merge by field, and keep the rules of
// both. Any other field replaces Skerry's, and keeps only its default.
func overlay(ours, theirs extv1.JSONSchemaProps) extv1.JSONSchemaProps {
	switch {
	case theirs.Type == "" && !theirs.XIntOrString:
		return ours // They declare it without a schema.
	case ours.Type != "object" || theirs.Type != "object":
		theirs.Default = cmp.Or(theirs.Default, ours.Default)
		return theirs
	}
	merged := *ours.DeepCopy()
	merged.Description = cmp.Or(theirs.Description, ours.Description)
	merged.Default = cmp.Or(theirs.Default, ours.Default)
	merged.XValidations = append(merged.XValidations, theirs.XValidations...)
	for _, name := range theirs.Required {
		if !slices.Contains(merged.Required, name) {
			merged.Required = append(merged.Required, name)
		}
	}
	if merged.Properties == nil && len(theirs.Properties) > 0 {
		merged.Properties = map[string]extv1.JSONSchemaProps{}
	}
	for name, field := range theirs.Properties {
		merged.Properties[name] = overlay(merged.Properties[name], field)
	}
	if values := merged.AdditionalProperties; values != nil && theirs.AdditionalProperties != nil {
		values.Schema = new(overlay(*values.Schema, *theirs.AdditionalProperties.Schema))
	}
	return merged
}
