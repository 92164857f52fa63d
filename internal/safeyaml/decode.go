package safeyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	yaml11 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
)

// decode reads the text twice. Only version 3 of the library knows positions,
// and only version 2 types values as kubectl does, to which "no" is false.
func decode(name string, text []byte) ([]Document, error) {
	trees, values := yaml.NewDecoder(bytes.NewReader(text)), yaml11.NewDecoder(bytes.NewReader(text))
	var documents []Document
	room := MaxFileSize
	for {
		var tree yaml.Node
		if err := trees.Decode(&tree); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(err, text)
		}
		if err := checkTree(&tree); err != nil {
			return nil, err
		}
		var value any
		if err := values.Decode(&value); err != nil {
			return nil, syntaxError(err, text)
		}
		if value == nil {
			continue
		}
		if len(documents) == MaxDocuments {
			return nil, fmt.Errorf("it has over %d documents: split it into several files", MaxDocuments)
		}
		line := tree.Content[0].Line
		data, err := toJSON(value, &room)
		if err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", line, err)
		}
		documents = append(documents, Document{File: name, Line: line, JSON: data})
	}
}

func syntaxError(err error, text []byte) error {
	message := strings.TrimPrefix(err.Error(), "yaml: ")
	before, _, pasted := bytes.Cut(text, []byte(":\u00a0"))
	switch {
	case bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")):
		message += " (remove the Markdown fence, ```, around it)"
	case pasted:
		message += fmt.Sprintf(" (line %d has a no-break space after a colon: type a plain one)", bytes.Count(before, []byte("\n"))+1)
	case strings.Contains(message, "cannot start any token"), strings.Contains(message, "tab character"):
		message += " (indent with spaces, not tabs, and quote a value that starts with @, % or `)"
	case strings.Contains(message, "could not find expected ':'"):
		message += " (a space must follow each key's colon)"
	case strings.Contains(message, "alphabetic or numeric character"), strings.Contains(message, "unknown anchor"):
		message += " (quote a value that starts with * or &)"
	}
	return fmt.Errorf("invalid YAML: %s", message)
}

// checkTree refuses what would otherwise be lost without a word.
func checkTree(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && strings.ContainsRune(node.Value, utf8.RuneError) {
		return fmt.Errorf("line %d is not UTF-8: save the file as UTF-8", node.Line)
	}
	if node.Kind == yaml.MappingNode {
		lines := make(map[string]int, len(node.Content)/2)
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			if key.Kind != yaml.ScalarNode || key.Tag == "!!merge" {
				continue
			}
			if first, ok := lines[key.Value]; ok {
				return fmt.Errorf("line %d: the key %.100q is already set at line %d: remove one, or put --- between documents", key.Line, key.Value, first)
			}
			lines[key.Value] = key.Line
		}
	}
	for _, child := range node.Content {
		if err := checkTree(child); err != nil {
			return err
		}
	}
	return nil
}

func toJSON(value any, room *int) ([]byte, error) {
	plain, err := withTextKeys(value, room)
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(plain)
	if err != nil {
		return nil, fmt.Errorf("quote the value that JSON cannot hold: %w", err)
	}
	if len(data) > MaxDocumentSize {
		return nil, fmt.Errorf("it is over %d MiB, which no API server takes", MaxDocumentSize>>20)
	}
	return data, nil
}

// withTextKeys charges every value to room, since aliases can make a small
// file stand for gigabytes.
func withTextKeys(value any, room *int) (any, error) {
	text, _ := value.(string)
	if *room -= len(text) + 1; *room < 0 {
		return nil, fmt.Errorf("its aliases expand to over %d MiB: use fewer", MaxFileSize>>20)
	}
	var err error
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], err = withTextKeys(item, room); err != nil {
				return nil, err
			}
		}
		return items, nil
	case map[any]any:
		fields := make(map[string]any, len(value))
		for key, item := range value {
			if key == nil {
				return nil, errors.New("a key is null: quote it")
			}
			name := fmt.Sprint(key)
			*room -= len(name)
			if fields[name], err = withTextKeys(item, room); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return value, nil
}
