package safeyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// Parse returns the root of each document of a file that is not empty. The limit
// bounds the file with its aliases expanded, so the trees are safe to walk.
func Parse(raw []byte, limit int) ([]*yaml.Node, error) {
	roots, err := ParseDocuments(raw, limit)
	for i, document := range roots {
		roots[i] = document.Content[0]
	}
	return roots, err
}

// ParseDocuments is Parse for an editor: its document nodes have the comments above and below each root.
func ParseDocuments(raw []byte, limit int) ([]*yaml.Node, error) {
	if len(raw) > limit {
		return nil, fmt.Errorf("it is over %s: split it into several files", bytesText(limit))
	}
	// Other encodings pass in comments, and are refused in values.
	text := bytes.ToValidUTF8(Text(raw), []byte("\ufffd"))
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not text: save it as UTF-8")
	}
	var documents []*yaml.Node
	t := tally{anchors: map[*yaml.Node][2]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document, err := t.next(decoder)
		switch {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, explain(err, text)
		case t.repeated > 0 && t.total > limit:
			return nil, fmt.Errorf("the document at line %d: its aliases expand to over %s: use fewer", document.Content[0].Line, bytesText(limit))
		case document.Content[0].Tag == "!!null":
			continue
		case len(documents) == MaxDocuments:
			return nil, errTooManyDocuments
		}
		documents = append(documents, document)
	}
}

var errTooManyDocuments = fmt.Errorf("it has over %d documents or items of lists: split it into several files", MaxDocuments)

func bytesText(n int) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d KiB", n>>10)
}

// Untyped converts a root to maps, lists, nil and strings, so that 1.30 does not
// become 1.3. An anchor and its aliases share one value: copy it to change it.
func Untyped(root *yaml.Node) (any, error) { return convert(root, true) }

// A document is one that is not empty, as JSON, with the line at which it starts.
type document struct {
	line int
	json []byte
}

func decode(raw []byte) ([]document, error) {
	roots, err := Parse(raw, MaxFileSize)
	if err != nil {
		return nil, err
	}
	var documents []document
	for _, root := range roots {
		value, err := convert(root, false)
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
	return documents, nil
}
