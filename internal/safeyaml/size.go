package safeyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// The parsers limit how many nodes aliases may add, but not how many bytes: one
// long string and many aliases of it turn kilobytes into gigabytes of JSON. So
// YAML that a team or a tenant wrote is measured here before it is decoded.

// endless is past every limit, and far from overflowing.
const endless = 1 << 30

var anchor, alias = regexp.MustCompile(`&[\w-]`), regexp.MustCompile(`\*[\w-]`)

// ErrTooLarge is wrapped by Check. Its other errors are SyntaxErrors.
var ErrTooLarge = errors.New("its YAML aliases expand to more than the limit")

// Check refuses data whose Size is over limit.
func Check(data []byte, limit int) error {
	size, err := Size(data)
	if err == nil && size > limit {
		return fmt.Errorf("%w of %d KiB: use fewer", ErrTooLarge, limit>>10)
	}
	return explain(err, data)
}

// Size returns the length of data, plus that of all that its aliases repeat.
func Size(data []byte) (int, error) {
	// A NUL means UTF-16, in which the patterns would find nothing.
	if bytes.IndexByte(data, 0) < 0 && (!anchor.Match(data) || !alias.Match(data)) {
		return len(data), nil
	}
	t, err := measure(data, 0)
	return len(data) + t.repeated, err
}

// IndentedSize estimates the length of data when it is written out in block
// style, where indentation grows with the square of the depth.
func IndentedSize(data []byte) (int, error) {
	t, err := measure(data, 1)
	return t.total, explain(err, data)
}

// A tally sums up documents: their total size, and the part that aliases repeat.
type tally struct {
	anchors                 map[*yaml.Node][2]int
	indent, total, repeated int
}

func measure(data []byte, indent int) (tally, error) {
	t := tally{anchors: map[*yaml.Node][2]int{}, indent: indent}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if _, err := t.next(decoder); errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return t, err
		}
	}
}

// next parses and measures one document, and returns its root.
func (t *tally) next(decoder *yaml.Decoder) (*yaml.Node, error) {
	var document yaml.Node
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	size, _ := t.size(document.Content[0])
	t.total = min(t.total+size, endless)
	return &document, nil
}

func (t *tally) size(node *yaml.Node) (size, nodes int) {
	if node.Kind == yaml.AliasNode {
		known, measured := t.anchors[node.Alias]
		if !measured {
			known[0] = endless // The anchor holds its own alias.
		}
		t.repeated = min(t.repeated+known[0], endless)
		return known[0], known[1]
	}
	size, nodes = 1+len(node.Value), 1
	for _, child := range node.Content {
		childSize, childNodes := t.size(child)
		size, nodes = min(size+childSize+childNodes*t.indent, endless), min(nodes+childNodes, endless)
	}
	if node.Anchor != "" {
		t.anchors[node] = [2]int{size, nodes}
	}
	return size, nodes
}
