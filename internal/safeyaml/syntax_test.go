package safeyaml

import (
	"errors"
	"strings"
	"testing"
)

const manifest = `apiVersion: v1
kind: A
spec:
  groups:
    web:
      size: 1
      roles:
      - a

      # the rest
      disk: 2
  version: v1
`

func TestASyntaxErrorHasItsLineAndCause(t *testing.T) {
	edit := func(old, edited string) string { return strings.Replace(manifest, old, edited, 1) }
	for _, c := range []struct {
		text  string
		line  int
		cause string
	}{
		{"\t" + manifest, 1, "tab"},
		{edit("  groups", "\tgroups"), 4, "tab"},
		{edit("      roles", "\troles"), 7, "tab"},
		{edit("      disk", "  \tdisk"), 11, "tab"},
		{edit("  version", "\tversion"), 12, "tab"},
		{"a: |\n  all:\n  \tkept\nb:\n\tc: 1\n", 5, "tab"},

		{strings.ReplaceAll(manifest, "  ", "\u00a0\u00a0"), 4, "no-break space"},
		{strings.ReplaceAll(manifest, "  ", "\u00a0 "), 4, "no-break space"},
		{strings.ReplaceAll(manifest, " ", "\u00a0"), 1, "no-break space"},
		{edit("  version", "\u00a0\u00a0version"), 12, "no-break space"},
		{edit("size: 1", "size:\u00a01"), 6, "no-break space"},
		{edit("size: 1", "size: \u00a01"), 6, "no-break space"},
		{edit("size: 1", "size\u202f: 1"), 6, "no-break space"},
		{edit("- a", "  -\u00a0a"), 8, "no-break space"},
		{edit("spec:", "spec:\u00a0"), 3, "no-break space"},
		{edit("kind", "\u200bkind"), 2, "no-break space"},
		{"spec:\n  version:\u00a0v1\n", 2, "no-break space"},

		{"```yaml\n" + manifest + "```\n", 1, "Markdown fence"},
		{"~~~yaml\n" + manifest + "~~~\n", 1, "Markdown fence"},
		{"# from the wiki\n  ```\n" + manifest, 2, "Markdown fence"},
		{"Try this\n\n```yaml\n" + manifest + "```\n", 3, "Markdown fence"},
		{manifest + "```\n", 13, "Markdown fence"},

		{edit("  version", " version"), 12, "indentation"},
		{edit("      disk", "     disk"), 11, "indentation"},
		{edit("      roles", "       roles"), 7, "indentation"},
		{edit("disk: 2", "disk:2"), 11, "a space must follow"},
		{edit("size: 1", "size: a: b"), 6, "quote its value"},
		{edit("size: 1", "size: \"1"), 6, "not closed"},
		{edit("size: 1", "size: [1"), 6, "closing bracket"},
		{edit("size: 1", "size: *.example.org"), 6, "starts with *"},
		{edit("size: 1", "size: *hunter2"), 6, "no anchor"},
		{edit("size: 1", "size: @a"), 6, "starts with @"},
		{edit("size: 1", "size: \x1b[0m"), 6, "control character"},
		{manifest + "---\n" + edit("  version", " version"), 25, "indentation"},
	} {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			_, err := parsed(text)
			if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Line != c.line || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q: got %v, want line %d and %q", text, err, c.line, c.cause)
			}
		}
	}
}

func TestTextMayHoldOddSpacesTabsAndFences(t *testing.T) {
	for _, text := range []string{
		"a: 10\u00a0Go", "a: Note:\u00a0b", "a: '\u00a0b'", "- 10\u00a0Go", "# \u00a0\na: 1",
		"a: |\n  \u00a0b:\u00a0c\n  \td\n  ```\n",
	} {
		if _, err := parsed(text); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestTheLenientReadersAreGuardedToo(t *testing.T) {
	for name, read := range map[string]func([]byte) error{
		"Unmarshal": func(data []byte) error { return Unmarshal(data, 4<<10, new(any)) },
		"ToJSON":    func(data []byte) error { _, err := ToJSON(data, 4<<10); return err },
		"AllToJSON": func(data []byte) error { _, err := AllToJSON(data, 4<<10); return err },
	} {
		if err := read([]byte("a: 1\na: 2\n")); err != nil {
			t.Errorf("%s refuses what Helm takes: %v", name, err)
		}
		if err := read([]byte("a:\n\tb: 1\n")); err == nil || !strings.Contains(err.Error(), "line 2 is indented with a tab") {
			t.Errorf("%s: got %v for a tab", name, err)
		}
		if err := read([]byte("a: &a " + strings.Repeat("x", 1<<10) + "\nb: [*a, *a, *a, *a]")); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v for too many aliases", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{manifest, "[", "\"", "\t", "a: 1\r\tb", "a: &a [*a]", "\x01"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, err := parsed(text)
		if syntax, ok := errors.AsType[*SyntaxError](err); ok && (syntax.Line < 1 || syntax.Line > len(text)) {
			t.Errorf("there is no such line: %v", err)
		}
	})
}
