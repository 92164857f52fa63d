// Package values reads and merges Helm values. It does without the Helm SDK, so
// that the functions and the CLI stay small.
package values

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// Limits on one set of values.
const (
	MaxBytes = 256 << 10
	MaxDepth = 32

	maxExpandedBytes = 4 * MaxBytes
)

var errSyntax = errors.New("values are not valid YAML")

// Values is a tree of maps, lists and scalars, as JSON decodes it.
type Values = map[string]any

// Parse reads values from YAML or JSON. Several documents merge in order, and
// no document is no values. Null becomes null. Its errors never quote the input,
// which may be secret.
func Parse(data []byte) (Values, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("values are %d bytes, over the limit of %d KiB", len(data), MaxBytes>>10)
	}
	documents, err := safeyaml.AllToJSON(safeyaml.Text(data), maxExpandedBytes)
	if syntax, ok := errors.AsType[*safeyaml.SyntaxError](err); ok {
		return nil, fmt.Errorf("values are %w", syntax)
	} else if errors.Is(err, safeyaml.ErrTooLarge) {
		return nil, fmt.Errorf("values expand to more than %d KiB: use fewer YAML aliases", maxExpandedBytes>>10)
	} else if err != nil {
		return nil, errSyntax
	}
	merged := Values{}
	for _, raw := range documents {
		doc, err := decode(raw)
		if err != nil {
			return nil, err
		}
		mergeInto(merged, doc)
	}
	restoreNulls(merged)
	return merged, nil
}

func decode(raw []byte) (Values, error) {
	var doc Values
	if len(raw) > 0 && json.Unmarshal(raw, &doc) != nil {
		return nil, errors.New("values must be a map of keys to values")
	}
	if depth(doc) > MaxDepth {
		return nil, fmt.Errorf("values are nested deeper than the limit of %d levels", MaxDepth)
	}
	return doc, nil
}

func depth(v any) int {
	deepest := 0
	switch v := v.(type) {
	case Values:
		for _, child := range v {
			deepest = max(deepest, depth(child))
		}
	case []any:
		for _, child := range v {
			deepest = max(deepest, depth(child))
		}
	default:
		return 0
	}
	return deepest + 1
}

// Merge merges layers as Helm merges values files: maps key by key, while
// anything else replaces what was there. A null is kept, so that Helm then
// drops the chart's default too. The result shares nothing with the layers.
func Merge(layers ...Values) Values {
	merged := Values{}
	for _, layer := range layers {
		mergeInto(merged, layer)
	}
	return merged
}

func mergeInto(dst, src Values) {
	for key, value := range src {
		from, fromMap := value.(Values)
		to, toMap := dst[key].(Values)
		if fromMap && toMap {
			mergeInto(to, from)
		} else {
			dst[key] = clone(value)
		}
	}
}

func clone(v any) any {
	switch v := v.(type) {
	case Values:
		return Merge(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = clone(item)
		}
		return items
	default:
		return v
	}
}

// Unwrap lifts what is nested under the chart's name to the top, for overrides
// written for a chart that is wrapped in another. Keys already at the top win.
// Do not use it with a chart that has a key of its own name.
func Unwrap(override Values, chartName string) Values {
	nested, ok := override[chartName].(Values)
	if !ok {
		return override
	}
	plain := maps.Clone(override)
	delete(plain, chartName)
	return Merge(nested, plain)
}

// At returns values that hold only value, at a dotted path.
func At(path string, value any) Values {
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		return Values{key: At(rest, value)}
	}
	return Values{key: value}
}
