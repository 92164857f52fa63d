package safeyaml

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

func parsed(text string) ([]string, error) {
	documents, err := decode([]byte(text))
	var all []string
	for _, d := range documents {
		all = append(all, string(d.json))
	}
	return all, err
}

func TestSavedFilesReadLikeCleanOnes(t *testing.T) {
	const clean = "a: |\n  é\n  b\n---\nc: {d: 1}\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":           clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + clean,
		"joined files":    strings.Replace(clean, "---\n", "---\n\ufeff", 1),
		"UTF-16":          utf16,
		"Latin-1 comment": "# \xe9conomie\n" + clean,
		"empty documents": "---\n# nothing\n---\n" + clean + "...\n--- # more\n",
		"no last newline": strings.TrimSpace(clean),
		"JSON with tabs":  "{\n\t\"a\": \"é\\nb\\n\"\n}\n---\n{\"c\": {\"d\": 1}}",
	} {
		got, err := parsed(text)
		if diff := cmp.Diff([]string{`{"a":"é\nb\n"}`, `{"c":{"d":1}}`}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestValuesAreTypedAsKubectlTypesThem(t *testing.T) {
	got, err := parsed("a: &x {p: yes, q: 1.30, 7: 2026-01-02}\nb: {<<: *x, q: 2}\n")
	want := []string{`{"a":{"7":"2026-01-02","p":true,"q":1.3},"b":{"7":"2026-01-02","p":true,"q":2}}`}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestValuesAreThoseOfKubectlsOwnConverter(t *testing.T) {
	texts := []string{
		"a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {<<: [*a, *b], r: 3}\nd: {p: 4, <<: *a}\ne: {<<: *a, <<: *b}\nf: {'<<': *a}",
		"a: &k key\n*k : 1\nb: &l [1, &m {}]\nc: [*l, *m, []]",
		"{on: 1, No: 2, 0x10: 3, 1.5: 4, 'y': 5}",
		"a: |\n  yes\nb: >-\n  no\nc:\n",
	}
	for word := range strings.FieldsSeq(`y Y yes Yes YES yEs on On ON n N no No NO off Off OFF true True TRUE tRue false ~ null Null
		0644 0o644 08 0x1f 0b11 -0b11 1_000 +1 1e3 1.30 .5 1. 1:30 18446744073709551615 99999999999999999999 = << 2026-01-02 2026-01-02T03:04:05Z`) {
		texts = append(texts, "a: "+word, "a: '"+word+"'", "a: !!str "+word, "a: !own "+word)
	}
	for _, text := range append(texts, "a: !!bool yes", "a: !!float 1", "a: !!int '1'", "a: !!binary aGk=") {
		want, wantErr := yaml.YAMLToJSON([]byte(text))
		if got, err := parsed(text); err != nil || wantErr != nil || got[0] != string(want) {
			t.Errorf("%q: got %s (%v), want %s (%v)", text, got, err, want, wantErr)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	for want, text := range map[string]string{
		"line 4":                "a: 1\n---\nb:\n\tc: 1\n",
		"already set at line 1": "a: 1\nb: 2\na: 3\n",
		"line 1 is not UTF-8":   "a: \xe9\n",
		"line 2 has a no-break": "a: 1\nb:\u00a02\nc: 3\n",
		"Markdown fence":        "```yaml\na: 1\n```",
		"not text":              "a\x00:\x00",
		"it is over 8 MiB":      strings.Repeat("#", MaxFileSize+1),
		"over 3 MiB":            "a: " + strings.Repeat("x", MaxDocumentSize),
		"aliases expand":        "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 50) + "]",
		"over 2000 documents":   strings.Repeat("---\na: 1\n", MaxDocuments+1),
		"JSON cannot hold":      "a: .inf",
		"in another document":   "a: &a 1\n---\nb: *a",
		"use fewer":             "a: &a [*a]",
		"a key is null":         "~: 1",
		"a list or a mapping":   "a: {{ b }}",
		"<< takes a mapping":    "<<: [1]",
	} {
		if _, err := parsed(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAListGivesItsItems(t *testing.T) {
	objects, err := ReadObjects(Stdin, strings.NewReader("# saved\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: A}, {apiVersion: v1, kind: B}]}"))
	if err != nil || len(objects) != 2 || objects[1].GetKind() != "B" || objects[1].Position != "standard input:2" {
		t.Errorf("got %v, %v", objects, err)
	}
	if _, err := ReadObjects(Stdin, strings.NewReader("- a")); err == nil {
		t.Error("a list of words passed for an object")
	}
}

func TestTheItemsOfListsCountAsDocuments(t *testing.T) {
	list := func(kind string, n int) string {
		return "---\n{apiVersion: v1, kind: " + kind + ", items: [" + strings.Repeat("{apiVersion: v1, kind: A},", n) + "]}\n"
	}
	most := list("List", MaxDocuments-1) + list("AList", 1)
	if objects, err := ReadObjects(Stdin, strings.NewReader(most)); err != nil || len(objects) != MaxDocuments {
		t.Errorf("got %d objects, and %v", len(objects), err)
	}
	if _, err := ReadObjects(Stdin, strings.NewReader(most+list("List", 1))); err == nil || !strings.Contains(err.Error(), "over 2000") {
		t.Errorf("got %v for one more", err)
	}
}
