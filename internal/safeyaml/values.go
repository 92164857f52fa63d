package safeyaml

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The booleans that YAML 1.1 has beside true and false.
var yes, no = regexp.MustCompile(`^(y|Y|yes|Yes|YES|on|On|ON)$`), regexp.MustCompile(`^(n|N|no|No|NO|off|Off|OFF)$`)

// A converter turns one document's nodes into values.
type converter struct {
	// anchors holds the values that aliases share.
	anchors map[*yaml.Node]any
	// untyped keeps every scalar but null as text.
	untyped bool
}

func convert(root *yaml.Node, untyped bool) (any, error) {
	return converter{map[*yaml.Node]any{}, untyped}.value(root, nil)
}

// value converts a node, under a key or none, as kubectl would. The parser's own
// conversion follows YAML 1.2, in which "no" is text, and orders merges differently.
func (c converter) value(node, key *yaml.Node) (value any, err error) {
	if err := checkSpaces(node, key); err != nil {
		return nil, err
	}
	var found bool
	switch {
	case node.Kind == yaml.AliasNode:
		if value, found = c.anchors[node.Alias]; !found {
			err = fmt.Errorf("line %d: the anchor &%s is in another document: repeat it in this one", node.Line, node.Value)
		}
	case node.Kind == yaml.MappingNode:
		value, err = c.mapping(node.Content)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = c.value(node.Content[i], nil)
		}
		value = items
	case strings.ContainsRune(node.Value, utf8.RuneError):
		err = fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", node.Line)
	case node.Tag == "!!timestamp", c.untyped && node.Tag != "!!null":
		value = node.Value
	case (node.Style == 0 || node.Tag == "!!bool") && (yes.MatchString(node.Value) || no.MatchString(node.Value)):
		value = yes.MatchString(node.Value)
	default:
		err = node.Decode(&value)
	}
	if node.Anchor != "" {
		c.anchors[node] = value
	}
	return value, err
}

// mapping refuses a repeated key, whose first value would be lost silently.
func (c converter) mapping(content []*yaml.Node) (map[string]any, error) {
	fields, lines := map[string]any{}, map[string]int{}
	for pair := range slices.Chunk(content, 2) {
		key, keyErr := c.value(pair[0], nil)
		value, err := c.value(pair[1], pair[0])
		line, text := pair[0].Line, pair[0].Value
		switch {
		case keyErr != nil || err != nil:
			return nil, cmp.Or(keyErr, err)
		case pair[0].Tag == "!!merge":
			sources, isList := value.([]any)
			if !isList {
				sources = []any{value}
			}
			for _, source := range slices.Backward(sources) {
				merged, isMapping := source.(map[string]any)
				if !isMapping {
					return nil, fmt.Errorf("line %d: << takes a mapping, or a list of mappings", line)
				}
				maps.Copy(fields, merged)
			}
		case key == nil || cmp.Or(pair[0].Alias, pair[0]).Kind != yaml.ScalarNode:
			return nil, fmt.Errorf("line %d: a key is null, a list or a mapping: quote it", line)
		case lines[text] != 0 && pair[0].Alias == nil:
			return nil, fmt.Errorf("line %d: the key %.100q is already set at line %d: remove one, or put --- between documents", line, text, lines[text])
		default:
			fields[fmt.Sprint(key)], lines[text] = value, line
		}
	}
	return fields, nil
}
