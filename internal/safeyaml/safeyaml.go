// Package safeyaml reads YAML and JSON files as people save them: with any line
// ending, a byte-order mark, comments, anchors and several documents. Values
// come out as kubectl would send them. All YAML from outside is read through
// it, so that none can exhaust the memory.
package safeyaml

import (
	"bytes"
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
	// MaxDocuments bounds the documents of a file, and the objects in them.
	MaxDocuments = 2000

	// Stdin is the path that stands for standard input.
	Stdin = "-"
)

// Text returns data as UTF-8 without byte-order marks: neither the first, nor
// those that files keep when they are joined.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders never fail.
	return bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
}

// ReadFile reads a file, or stdin when the path is "-". It stops one byte past
// limit, so that the caller can refuse a longer one.
func ReadFile(path string, stdin io.Reader, limit int64) ([]byte, error) {
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		stdin = file
	}
	return io.ReadAll(io.LimitReader(stdin, limit+1))
}

// Name is what a message calls the file at path.
func Name(path string) string {
	if path == Stdin {
		return "standard input"
	}
	return path
}
