package juju

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// MaxSize is the size of the largest bundle, overlays included.
const MaxSize = 1 << 20

// maxExpandedSize bounds it again with its aliases written out.
const maxExpandedSize = 4 * MaxSize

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
	roots, err := safeyaml.Parse(data, maxExpandedSize)
	switch {
	case err != nil:
		return section{}, err
	case len(roots) == 0:
		return section{}, errors.New("the file is empty: give it the output of \"juju export-bundle\"")
	case len(roots) > 1+maxOverlays:
		return section{}, fmt.Errorf("it has over %d overlays: give it the output of \"juju export-bundle\"", maxOverlays)
	}
	var bundle map[string]any
	for _, root := range roots {
		document, err := decode(root)
		if err != nil {
			return section{}, err
		}
		if bundle == nil {
			bundle = document
		} else {
			bundle = overlay(bundle, document)
		}
	}
	return section{fields: bundle}, nil
}

func decode(root *yaml.Node) (map[string]any, error) {
	value, err := safeyaml.Untyped(root)
	if err != nil {
		return nil, err
	}
	document, ok := value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("line %d: this is not a bundle: expected keys such as applications", root.Line)
	}
	if services, old := document["services"]; old {
		if _, both := document["applications"]; both {
			return nil, fmt.Errorf("the document at line %d has both services and applications: keep one", root.Line)
		}
		document["applications"] = services
		delete(document, "services")
	}
	return document, nil
}

// pathOf shortens a long key, which every note under it would repeat.
func (s section) pathOf(key string) string {
	return strings.TrimPrefix(fmt.Sprintf("%s.%.100s", s.path, key), ".")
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
