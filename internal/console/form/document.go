package form

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// maxGroups is the schema's limit, past which no form is drawn.
const maxGroups = 64

// A document is a manifest that keeps its comments and its order through an edit.
type document struct{ *yaml.Node }

func parse(text string) (document, error) {
	all, err := safeyaml.ParseDocuments([]byte(strings.ReplaceAll(text, "\r\n", "\n")), safeyaml.MaxFileSize)
	if err != nil {
		return document{}, err
	}
	if len(all) != 1 || all[0].Content[0].Kind != yaml.MappingNode {
		return document{}, errors.New("the manifest must be one object")
	}
	d := document{all[0]}
	if d.expand(); len(d.keys(groupsPath...)) > maxGroups {
		return document{}, errors.New("the manifest has too many node groups")
	}
	return d, nil
}

// Readable reports whether a form can be drawn from a manifest.
func Readable(text string) bool {
	_, err := parse(text)
	return err == nil
}

func (d document) text() (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(d.Node), encoder.Close())
	return text.String(), err
}

// expand writes aliases and merges out, since an edit of one would change the others.
func (d document) expand() { d.Content[0] = expanded(d.Content[0]) }

func expanded(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return expanded(n.Alias)
	}
	own := *n
	own.Anchor, own.Content = "", nil
	for _, child := range n.Content {
		own.Content = append(own.Content, expanded(child))
	}
	if i := indexOf(&own, "<<"); i >= 0 {
		sources := own.Content[i+1 : i+2]
		if sources[0].Kind == yaml.SequenceNode {
			sources = sources[0].Content
		}
		own.Content = slices.Concat(own.Content[:i], own.Content[i+2:])
		for _, source := range sources {
			for pair := range slices.Chunk(source.Content, 2) {
				if len(pair) == 2 && indexOf(&own, pair[0].Value) < 0 {
					own.Content = append(own.Content, pair...)
				}
			}
		}
	}
	return &own
}

func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// get returns an empty node for a field that is not set.
func (d document) get(path ...string) *yaml.Node {
	if d.Node == nil {
		return &yaml.Node{}
	}
	n := d.Content[0]
	for _, key := range path {
		i := indexOf(n, key)
		if i < 0 {
			return &yaml.Node{}
		}
		n = n.Content[i+1]
	}
	return n
}

// set removes the field if the value is nil.
func (d document) set(value any, path ...string) {
	if value == nil {
		parent := d.get(path[:len(path)-1]...)
		if i := indexOf(parent, path[len(path)-1]); i >= 0 {
			parent.Content = slices.Delete(parent.Content, i, i+2)
		}
		return
	}
	n := d.Content[0]
	for _, key := range path {
		if n.Kind != yaml.MappingNode || len(n.Content) == 0 {
			*n = yaml.Node{Kind: yaml.MappingNode}
		}
		if indexOf(n, key) < 0 {
			n.Content = append(n.Content, nodeOf(key), &yaml.Node{})
		}
		n = n.Content[indexOf(n, key)+1]
	}
	comment := n.LineComment
	if *n = *nodeOf(value); n.Kind == yaml.ScalarNode {
		n.LineComment = comment
	}
}

func nodeOf(value any) *yaml.Node {
	n := &yaml.Node{}
	_ = n.Encode(value) // The form's values always encode.
	return n
}

func (d document) keys(path ...string) (keys []string) {
	if n := d.get(path...); n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			keys = append(keys, pair[0].Value)
		}
	}
	return keys
}
