// Package safeyaml reads YAML and JSON files as people save them: with any line
// ending, a byte-order mark, comments, anchors and several documents. Values
// come out as kubectl would send them.
package safeyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxFileSize bounds a file, before and after its aliases are expanded.
	MaxFileSize = 8 << 20
	// MaxDocumentSize is the largest request that an API server takes.
	MaxDocumentSize = 3 << 20
	// MaxDocuments bounds the documents of a file.
	MaxDocuments = 2000

	// Stdin is the path that stands for standard input.
	Stdin = "-"
)

// A Document is one YAML document that is not empty.
type Document struct {
	// File and Line say where it starts.
	File string
	Line int
	// JSON is its content.
	JSON []byte
}

// Position is the document's place, for messages.
func (d Document) Position() string { return fmt.Sprintf("%s:%d", d.File, d.Line) }

// Read returns the documents of a file, or of stdin when the path is "-".
func Read(path string, stdin io.Reader) ([]Document, error) {
	if path == Stdin {
		return Parse("standard input", stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return Parse(path, file)
}

// Parse returns the documents of a stream. Its errors start with the name.
func Parse(name string, r io.Reader) ([]Document, error) {
	text, err := readText(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	documents, err := decode(name, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return documents, nil
}

func readText(r io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxFileSize {
		return nil, fmt.Errorf("it is over %d MiB: split it into several files", MaxFileSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not text: save it as UTF-8")
	}
	// Files that were joined keep their marks.
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n")), nil
}
