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

// ErrTooLarge is wrapped by Check. Any other error is the parser's, and may quote the input.
var ErrTooLarge = errors.New("its YAML aliases expand to more than the limit")

// Check refuses data that stands for more than limit bytes.
func Check(data []byte, limit int) error {
	size, err := Of(data)
	if err == nil && size > limit {
		return fmt.Errorf("%w of %d KiB: use fewer", ErrTooLarge, limit>>10)
	}
	return err
}

// Of returns the length of data, plus that of all that its aliases repeat.
func Of(data []byte) (int, error) {
	// A NUL means UTF-16, in which the patterns would find nothing.
	if bytes.IndexByte(data, 0) < 0 && (!anchor.Match(data) || !alias.Match(data)) {
		return len(data), nil
	}
	t := tally{anchors: map[*yaml.Node]int{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return len(data) + t.repeated, nil
		} else if err != nil {
			return 0, err
		}
		t.size(&document)
	}
}

type tally struct {
	anchors  map[*yaml.Node]int
	repeated int
}

func (t *tally) size(node *yaml.Node) int {
	if node.Kind == yaml.AliasNode {
		size, measured := t.anchors[node.Alias]
		if !measured {
			size = endless // The anchor holds its own alias.
		}
		t.repeated = min(t.repeated+size, endless)
		return size
	}
	size := 1 + len(node.Value)
	for _, child := range node.Content {
		size = min(size+t.size(child), endless)
	}
	if node.Anchor != "" {
		t.anchors[node] = size
	}
	return size
}
