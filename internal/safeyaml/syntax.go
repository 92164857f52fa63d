package safeyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A SyntaxError says where YAML is broken, and most likely why. It quotes none
// of the input, which may be secret.
type SyntaxError struct {
	Line int
	// cause continues the words "line N".
	cause string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("not valid YAML: line %d %s", e.Line, e.cause)
}

// oddSpace matches what looks like a space, or like nothing, and is a letter to YAML.
const oddSpace = `[\x{a0}\x{2000}-\x{200b}\x{202f}\x{205f}\x{3000}]`

const (
	causeOddSpace = "has a no-break space, or another that is not plain, as text from a web page does: retype its spaces"
	causeFence    = "is a Markdown fence, ```: remove the fences, and any prose around them"
	causeTab      = "is indented with a tab: indent with spaces"
)

var (
	fence    = regexp.MustCompile("^(```|~~~)")
	tabbed   = regexp.MustCompile(`^[ -]*\t`)
	oddStart = regexp.MustCompile(`^[ -]*(["']?[\w./-]+["']?: *)?` + oddSpace)

	parserMessage = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
)

// causes has the usual reason for each of the parser's complaints.
var causes = [][2]string{
	{"cannot start any token", "has a value that starts with @, % or `: quote it"},
	{"could not find expected ':'", "has no key: a space must follow each key's colon, and text over several lines must be indented"},
	{"mapping values are not allowed", `has a ": " where no key can be: align its indentation, quote its value, or add the space after a colon above it`},
	{"alphabetic or numeric character", "has a value that starts with * or &: quote it"},
	{"unknown anchor", "has an alias with no anchor above it: quote a value that starts with *"},
	{"unexpected end of stream", "opens a quote that is not closed: close it"},
	{"unexpected document indicator", "opens a quote that is not closed: close it"},
	{"did not find expected ','", "lacks a comma or a closing bracket, or a line above it does: add it"},
	{"did not find expected key", "is out of line with the keys above it, or goes on after a closing quote: check its indentation and quotes"},
	{"did not find expected '-'", "is out of line with the list above it: check its indentation"},
	{"unknown escape character", `has a \ within double quotes: double it, or use single quotes`},
	{"control characters", "has a control character, such as a terminal's colour code: remove it"},
}

// explain turns a decoder's error into a SyntaxError, if the text's syntax is at fault.
func explain(err error, text []byte) error {
	if err == nil {
		return nil
	}
	lines := slices.Collect(bytes.Lines(text))
	message, read := complaint(lines)
	parts := parserMessage.FindStringSubmatch(message)
	if parts == nil {
		return err
	}
	problem := parts[2]
	// For most faults the parser names the line at which the enclosing block
	// starts, or none. For these, that is the line to correct.
	line, _ := strconv.Atoi(parts[1])
	if !strings.Contains(problem, "found unexpected") && !strings.Contains(problem, "expected ':'") {
		line = stoppingLine(lines[:read], message)
	}
	line = max(1, min(line, len(lines)))

	// A fence or an odd space often passes for text, and upsets a later line.
	if i := slices.IndexFunc(lines, fence.Match); i >= 0 {
		return &SyntaxError{i + 1, causeFence}
	}
	if i := slices.IndexFunc(lines[:line], oddStart.Match); i >= 0 {
		return &SyntaxError{i + 1, causeOddSpace}
	}
	known := slices.IndexFunc(causes, func(c [2]string) bool { return strings.Contains(problem, c[0]) })
	switch {
	case fence.Match(bytes.TrimSpace(lines[line-1])):
		return &SyntaxError{line, causeFence}
	case tabbed.Match(lines[line-1]) && (strings.Contains(problem, "tab character") || strings.Contains(problem, "any token")):
		return &SyntaxError{line, causeTab}
	case known >= 0:
		return &SyntaxError{line, causes[known][1]}
	}
	return &SyntaxError{line, "cannot be read: " + problem}
}

// complaint returns the parser's first error, and how many lines it had read by then.
func complaint(lines [][]byte) (message string, read int) {
	r := &lineReader{lines: lines}
	for decoder := yaml.NewDecoder(r); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return "", r.started
		} else if err != nil {
			return err.Error(), r.started
		}
	}
}

// stoppingLine takes off the lines that the parser only looked ahead to, which
// hold up to two tokens: without them, it has the same complaint.
func stoppingLine(lines [][]byte, message string) int {
	for range 3 {
		before := lines[:max(len(lines)-1, 0)]
		for len(before) > 0 && isBlank(before[len(before)-1]) {
			before = before[:len(before)-1]
		}
		if again, _ := complaint(before); again != message {
			break
		}
		lines = before
	}
	return len(lines)
}

func isBlank(line []byte) bool {
	line = bytes.TrimLeft(line, " \r\n")
	return len(line) == 0 || line[0] == '#'
}

// A lineReader hands out no more than a line at a time.
type lineReader struct {
	lines   [][]byte
	started int
	rest    []byte
}

func (r *lineReader) Read(p []byte) (int, error) {
	if len(r.rest) == 0 {
		if r.started == len(r.lines) {
			return 0, io.EOF
		}
		r.rest = r.lines[r.started]
		r.started++
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

var (
	oddEdge = regexp.MustCompile(`^-?` + oddSpace + `|^[\w./-]+:?` + oddSpace + `+$`)
	oddPair = regexp.MustCompile(`^[\w./-]+:` + oddSpace)
)

// checkSpaces refuses the odd spaces that leave YAML valid and change its shape:
// indentation that became part of a key, and a pair that became one text.
func checkSpaces(node, key *yaml.Node) error {
	if node.Kind != yaml.ScalarNode || node.Style != 0 || !strings.ContainsFunc(node.Value, func(r rune) bool { return r >= 0xa0 }) {
		return nil
	}
	// Beside its key, text may well hold a colon.
	if beside := key != nil && key.Line == node.Line; oddEdge.MatchString(node.Value) || !beside && oddPair.MatchString(node.Value) {
		return &SyntaxError{node.Line, causeOddSpace + ", or quote the text"}
	}
	return nil
}
