package safeyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A document is one that is not empty, as JSON, with the line at which it starts.
type document struct {
	line int
	json []byte
}

func decode(raw []byte) ([]document, error) {
	if len(raw) > MaxFileSize {
		return nil, fmt.Errorf("it is over %d MiB: split it into several files", MaxFileSize>>20)
	}
	// Other encodings pass in comments, and are refused in values.
	text := bytes.ToValidUTF8(Text(raw), []byte("\ufffd"))
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not text: save it as UTF-8")
	}
	var documents []document
	t := tally{anchors: map[*yaml.Node][2]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		root, err := t.next(decoder)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, syntaxError(err, text)
		case t.repeated > 0 && t.total > MaxFileSize:
			return nil, fmt.Errorf("the document at line %d: its aliases expand to over %d MiB: use fewer", root.Line, MaxFileSize>>20)
		case root.Tag == "!!null":
			continue
		case len(documents) == MaxDocuments:
			return nil, fmt.Errorf("it has over %d documents: split it into several files", MaxDocuments)
		}
		value, err := anchors{}.value(root)
		if err != nil {
			return nil, err
		}
		data, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("the document at line %d: quote the value that JSON cannot hold: %w", root.Line, err)
		}
		if len(data) > MaxDocumentSize {
			return nil, fmt.Errorf("the document at line %d: it is over %d MiB, which no API server takes", root.Line, MaxDocumentSize>>20)
		}
		documents = append(documents, document{root.Line, data})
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
