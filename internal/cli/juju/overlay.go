package juju

import (
	"maps"
	"slices"
	"strings"
)

const maxOverlays = 64

// overlay follows Juju: applications merge, machines replace the bundle's, and
// relations add to them. An application that is null goes, with its relations.
func overlay(base, over map[string]any) map[string]any {
	relations, _ := base["relations"].([]any)
	removed := map[string]bool{}
	for _, key := range []string{"applications", "saas"} {
		named, _ := over[key].(map[string]any)
		for name, body := range named {
			removed[name] = removed[name] || body == nil
		}
	}
	relations = slices.DeleteFunc(slices.Clone(relations), func(relation any) bool {
		ends, _ := relation.([]any)
		return slices.ContainsFunc(ends, func(end any) bool {
			text, _ := end.(string)
			return removed[applicationOf(text)]
		})
	})

	// At the top, a heading with nothing under it changes nothing.
	maps.DeleteFunc(over, func(_ string, value any) bool { return value == nil })
	merged := merge(base, over)
	if machines, ok := over["machines"]; ok {
		merged["machines"] = machines
	}
	if added, isList := over["relations"].([]any); isList || over["relations"] == nil {
		merged["relations"] = append(relations, added...)
	}
	return merged
}

// merge removes what is null. It copies, since an anchor may share base with others.
func merge(base, over map[string]any) map[string]any {
	merged := maps.Clone(base)
	for key, value := range over {
		overMap, overIsMap := value.(map[string]any)
		baseMap, baseIsMap := base[key].(map[string]any)
		switch {
		case value == nil:
			delete(merged, key)
		case overIsMap && baseIsMap:
			merged[key] = merge(baseMap, overMap)
		default:
			merged[key] = value
		}
	}
	return merged
}

// applicationOf finds etcd in the end of a relation, etcd:db.
func applicationOf(end string) string {
	name, _, _ := strings.Cut(end, ":")
	return name
}
