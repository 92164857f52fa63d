package admission

import (
	"maps"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// knownBeside is the remedy for an unknown field: the fields that its object
// does have. It is empty where the path cannot be followed.
func knownBeside(s *structural.Structural, path string) string {
	if path == "appVersion" {
		return ": remove it, since it only names a chart of Cozystack's"
	}
	steps := strings.Split(path, ".")
	for _, step := range steps[:len(steps)-1] {
		name, _, indexed := strings.Cut(step, "[")
		if child, ok := s.Properties[name]; ok && name != "metadata" {
			s = &child
		} else if s.AdditionalProperties != nil {
			s = s.AdditionalProperties.Structural
		} else {
			return ""
		}
		if indexed && s != nil {
			s = s.Items
		}
		if s == nil {
			return ""
		}
	}
	known := slices.Sorted(maps.Keys(s.Properties))
	if len(known) == 0 {
		return ": this takes one value, not an object"
	}
	for _, name := range known {
		if strings.EqualFold(name, steps[len(steps)-1]) {
			return ": write " + name
		}
	}
	return ": the fields there are " + strings.Join(known, ", ")
}
