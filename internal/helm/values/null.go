package values

import (
	"fmt"
	"maps"
	"slices"
)

// Null is text that stands for null in values. A real null seldom reaches the
// host: kubectl apply strips it, and in a merge patch it deletes its key.
const Null = "skerry.dev/null"

func restoreNulls(v any) any {
	switch v := v.(type) {
	case Values:
		for key, child := range v {
			v[key] = restoreNulls(child)
		}
	case []any:
		for i, child := range v {
			v[i] = restoreNulls(child)
		}
	case string:
		if v == Null {
			return nil
		}
	}
	return v
}

// NullKeys returns the paths of the first keys under v that are set to a real null.
func NullKeys(path string, v any, most int) (paths []string) {
	switch v := v.(type) {
	case Values:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			child := fmt.Sprintf("%.300s.%.100s", path, key)
			if v[key] == nil && len(paths) < most {
				paths = append(paths, child)
			}
			paths = append(paths, NullKeys(child, v[key], most-len(paths))...)
		}
	case []any:
		for i, item := range v {
			paths = append(paths, NullKeys(fmt.Sprintf("%.300s[%d]", path, i), item, most-len(paths))...)
		}
	}
	return paths
}
