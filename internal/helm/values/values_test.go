package values

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parse(t *testing.T, text string) Values {
	t.Helper()
	v, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("Parse(%q): %v", text, err)
	}
	return v
}

func TestMergeFollowsHelm(t *testing.T) {
	cases := map[string]struct{ base, over, want string }{
		"maps merge key by key":     {"a: {b: 1, c: 2}", "a: {c: 3}", "a: {b: 1, c: 3}"},
		"a list replaces a list":    {"a: [1, 2]", "a: [3]", "a: [3]"},
		"a scalar replaces a map":   {"a: {b: 1}", "a: x", "a: x"},
		"a map replaces a scalar":   {"a: x", "a: {b: 1}", "a: {b: 1}"},
		"null stays, for Helm":      {"a: {b: 1}", "a: null", "a: null"},
		"an empty map is no change": {"a: {b: 1}", "a: {}", "a: {b: 1}"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(parse(t, tc.want), Merge(parse(t, tc.base), parse(t, tc.over))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestParseReadsFilesAsPeopleSaveThem(t *testing.T) {
	got := parse(t, "\ufeff# mine\r\n---\r\na: {b: 1}\r\n---\r\n# nothing\r\n---\r\na:\r\n  c: \"{{ x }}\"\r\n")
	if diff := cmp.Diff(Values{"a": Values{"b": 1.0, "c": "{{ x }}"}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestParseRefusesWithoutQuoting(t *testing.T) {
	cases := map[string]struct{ text, want string }{
		"too large": {"hunter2: " + strings.Repeat("x", MaxBytes), "over the limit"},
		"too deep":  {strings.Repeat("{hunter2: ", MaxDepth+1) + "1" + strings.Repeat("}", MaxDepth+1), "nested deeper"},
		"aliases":   {"hunter2: &x " + strings.Repeat("x", 200<<10) + "\nb: [*x, *x, *x, *x, *x, *x]", "expand to more"},
		"a list":    {"- hunter2", "must be a map"},
		"broken":    {"a: *hunter2", "not valid YAML"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			_, err := Parse([]byte(tc.text))
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v, want an error with %q that does not quote the input", err, tc.want)
			}
		})
	}
}

func TestUnwrapAcceptsBothForms(t *testing.T) {
	want := parse(t, "controller: {replicas: 3, kind: DaemonSet}")
	for _, text := range []string{
		"controller: {replicas: 3, kind: DaemonSet}",
		"nginx: {controller: {replicas: 3, kind: DaemonSet}}",
		"{nginx: {controller: {replicas: 1, kind: DaemonSet}}, controller: {replicas: 3}}",
	} {
		if diff := cmp.Diff(want, Unwrap(parse(t, text), "nginx")); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}

func TestUnknownNamesOnlyWhatTheChartCannotRead(t *testing.T) {
	known := parse(t, "{controller: {replicas: 1, extra: {}, podLabels: {a: b}, ports: [{name: x}]}, image: x}")
	override := parse(t, `{controler: {a: 1}, global: {x: 1}, image: y,
controller: {replica: 2, extra: {any: 1}, podLabels: {mine: x}, ports: [{other: 1}]}}`)
	if diff := cmp.Diff([]string{"controler", "controller.replica"}, Unknown(override, known)); diff != "" {
		t.Error(diff)
	}
}

func FuzzMerge(f *testing.F) {
	f.Add("a: {b: 1, c: [1, {d: 2}]}", "a: {b: null, e: x}")
	f.Add(`{"a": 1}`, "a: {b: {c: 1}}\n---\na: {b: 2}")
	f.Add("a: &x {b: 1}\nc: *x", "c: {b: 2}")
	f.Fuzz(func(t *testing.T, baseText, overText string) {
		base, baseErr := Parse([]byte(baseText))
		over, overErr := Parse([]byte(overText))
		if baseErr != nil || overErr != nil {
			return
		}
		merged := Merge(base, over)
		if diff := cmp.Diff(merged, Merge(merged, over)); diff != "" {
			t.Errorf("merging the override twice changed the result: %s", diff)
		}
		if lost := Unknown(over, merged); len(lost) > 0 {
			t.Errorf("keys of the override were lost: %v", lost)
		}
		erase(merged)
		if !cmp.Equal(base, parse(t, baseText)) || !cmp.Equal(over, parse(t, overText)) {
			t.Error("the result shares memory with a layer")
		}
	})
}

func erase(v any) {
	switch v := v.(type) {
	case Values:
		for _, child := range v {
			erase(child)
		}
		clear(v)
	case []any:
		for _, child := range v {
			erase(child)
		}
		clear(v)
	}
}
