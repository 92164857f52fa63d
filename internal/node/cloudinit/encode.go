package cloudinit

import "go.yaml.in/yaml/v3"

// literal is a string that is always written in quotes. Go and cloud-init disagree
// on which need none, and a bare = makes cloud-init drop the whole document.
type literal string

func (t literal) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(t)}, nil
}

// quoted copies a decoded value, with every string made a literal.
func quoted(value any) any {
	switch value := value.(type) {
	case string:
		return literal(value)
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = quoted(item)
		}
		return list
	case map[any]any:
		mapping := make(map[any]any, len(value))
		for key, item := range value {
			mapping[quoted(key)] = quoted(item)
		}
		return mapping
	}
	return value
}
