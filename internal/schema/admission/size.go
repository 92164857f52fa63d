package admission

import (
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// oversized finds the lists and maps that are past their bounds, before time
// goes into defaulting and validating each of their entries.
func oversized(path *field.Path, value any, s *structural.Structural) (faults []string) {
	if s == nil {
		return nil
	}
	var bounds structural.ValueValidation
	if s.ValueValidation != nil {
		bounds = *s.ValueValidation
	}
	switch value := value.(type) {
	case []any:
		if bounds.MaxItems != nil && int64(len(value)) > *bounds.MaxItems {
			return []string{field.TooMany(path, len(value), int(*bounds.MaxItems)).Error()}
		}
		for i, item := range value {
			faults = append(faults, oversized(path.Index(i), item, s.Items)...)
		}
	case map[string]any:
		if bounds.MaxProperties != nil && int64(len(value)) > *bounds.MaxProperties {
			return []string{field.TooMany(path, len(value), int(*bounds.MaxProperties)).Error()}
		}
		for name, item := range value {
			if child, ok := s.Properties[name]; ok {
				faults = append(faults, oversized(path.Child(name), item, &child)...)
			} else if s.AdditionalProperties != nil {
				faults = append(faults, oversized(path.Child(name), item, s.AdditionalProperties.Structural)...)
			}
		}
	}
	return faults
}
