package juju

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// MaxSize is the size of the largest bundle, overlays included.
const MaxSize = 1 << 20

// A section is a YAML mapping whose scalars are all text. Reading a key takes it
// out, so that whatever remains at the end has not been carried over.
type section struct {
	path   string
	fields map[string]any
}

// read lays each further document over the first, as Juju applies overlays.
func read(data []byte) (section, error) {
	if len(data) > MaxSize {
		return section{}, fmt.Errorf("the bundle is larger than %d KiB: leave out inlined resources", MaxSize>>10)
	}
	var bundle map[string]any
	decoder := yaml.NewDecoder(bytes.NewReader(safeyaml.Text(data)))
	for number := 1; ; number++ {
		document, err := next(decoder)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return section{}, fmt.Errorf("document %d is not a bundle: %w", number, err)
		}
		if bundle == nil {
			bundle = document
		} else {
			overlay(bundle, document)
		}
	}
	if bundle == nil {
		return section{}, errors.New("the file is empty: give it the output of \"juju export-bundle\"")
	}
	return section{fields: bundle}, nil
}

func next(decoder *yaml.Decoder) (map[string]any, error) {
	var node yaml.Node
	if err := decoder.Decode(&node); err != nil {
		return nil, err
	}
	if root := node.Content[0]; root.Kind != yaml.MappingNode && root.ShortTag() != "!!null" {
		return nil, fmt.Errorf("line %d: expected keys such as applications", root.Line)
	}
	keepText(&node)
	var document map[string]any
	if err := node.Decode(&document); err != nil {
		return nil, err
	}
	if services, old := document["services"]; old {
		if _, both := document["applications"]; both {
			return nil, errors.New("it has both services and applications: keep one")
		}
		document["applications"] = services
		delete(document, "services")
	}
	return document, nil
}

// keepText stops the channel 1.30 from becoming the number 1.3.
func keepText(node *yaml.Node) {
	if tag := node.ShortTag(); node.Kind == yaml.ScalarNode && tag != "!!null" && tag != "!!merge" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepText(child)
	}
}

// overlay merges mappings, removes what is null and adds to the relations.
func overlay(base, over map[string]any) {
	for key, value := range over {
		overMap, overIsMap := value.(map[string]any)
		baseMap, baseIsMap := base[key].(map[string]any)
		overList, overIsList := value.([]any)
		switch {
		case value == nil:
			delete(base, key)
		case overIsMap && baseIsMap:
			overlay(baseMap, overMap)
		case overIsList && key == "relations":
			baseList, _ := base[key].([]any)
			base[key] = append(baseList, overList...)
		default:
			base[key] = value
		}
	}
}

func (s section) pathOf(key string) string {
	if s.path == "" {
		return key
	}
	return s.path + "." + key
}

func (s section) keys() []string { return slices.Sorted(maps.Keys(s.fields)) }

func (s section) take(key string) any {
	value := s.fields[key]
	delete(s.fields, key)
	return value
}

// text takes a scalar.
func (c *converter) text(s section, key string) string {
	value := s.take(key)
	text, ok := value.(string)
	if !ok && value != nil {
		c.fail(s.pathOf(key), "expected a single value, not a list or a mapping")
	}
	return text
}

// list takes a list of scalars, or one scalar on its own.
func (c *converter) list(s section, key string) []string {
	value := s.take(key)
	items, isList := value.([]any)
	if !isList && value != nil {
		items = []any{value}
	}
	var texts []string
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			c.fail(s.pathOf(key), "expected a list of values")
		}
		texts = append(texts, text)
	}
	return texts
}

// section takes a mapping. It is a copy, since an anchor may share it with others.
func (c *converter) section(s section, key string) section {
	value := s.take(key)
	fields, ok := value.(map[string]any)
	if !ok && value != nil {
		c.fail(s.pathOf(key), "expected a mapping of keys to values")
	}
	return section{path: s.pathOf(key), fields: maps.Clone(fields)}
}
