package safeyaml_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

const limit = 64 << 10

func repeated(times int) string {
	return "a: &a " + strings.Repeat("x", 1<<10) + "\nb: [" + strings.Repeat("*a,", times) + "]\n"
}

func TestWhatAliasesRepeatCounts(t *testing.T) {
	doubling := "l0: &l0 x\n"
	for i := range 100 {
		doubling += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i+1, i)
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(repeated(64))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"a few aliases":          {repeated(60), nil},
		"text like an alias":     {"run: a &b *c", nil},
		"a few too many":         {repeated(64), safeyaml.ErrTooLarge},
		"over several documents": {repeated(32) + "---\n" + repeated(32), safeyaml.ErrTooLarge},
		"aliases of aliases":     {doubling, safeyaml.ErrTooLarge},
		"an anchor in itself":    {"a: &a [*a]", safeyaml.ErrTooLarge},
		"UTF-16":                 {utf16, safeyaml.ErrTooLarge},
	} {
		if err := safeyaml.Check([]byte(c.text), limit); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestIndentationCountsAtTheDepthOfEachAlias(t *testing.T) {
	nest := func(inner string) string { return strings.Repeat("[", 200) + inner + strings.Repeat("]", 200) }
	anchored := "- &a [" + strings.Repeat("x,", 500) + "]\n- "
	for text, over := range map[string]bool{anchored + "*a": false, anchored + nest("x"): false, anchored + nest("*a"): true, nest(nest("x")): true} {
		if size, err := safeyaml.IndentedSize([]byte(text)); err != nil || (size > limit) != over {
			t.Errorf("%d bytes measure %d (%v), want over %d to be %t", len(text), size, err, limit, over)
		}
	}
}

func TestWhatCannotBeMeasuredIsRefused(t *testing.T) {
	if err := safeyaml.Check([]byte(repeated(1)+"c: [unclosed"), limit); err == nil {
		t.Error("broken YAML with aliases passed")
	}
}
