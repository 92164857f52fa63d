//go:build realcharts

package charts_test

import (
	"encoding/base64"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/test/must"
)

func TestRealCharts(t *testing.T) {
	eachScenario(t, func(t *testing.T, file, minor string, releases []release) {
		var objects []*manifest.Object
		for _, r := range releases {
			rendered := objectsOf(t, r, minor)
			for _, o := range rendered {
				revealSecret(t, o)
			}
			checkPlacement(t, r, rendered)
			checkRequests(t, r, rendered)
			checkImages(t, rendered)
			objects = append(objects, rendered...)
		}
		checkWanted(t, strings.TrimSuffix(file, ".yaml")+wantSuffix, objects)
		checkReferences(t, releases, objects)
		checkPasswords(t, objects)
	})
}

// checkWanted finds each document of a file in the object of its kind and name.
// One with `absent: true` must not be found.
func checkWanted(t *testing.T, file string, objects []*manifest.Object) {
	data, err := os.ReadFile(file)
	must.Succeed(t, err)
	for document := range strings.SplitSeq(string(data), "\n---\n") {
		var want manifest.Object
		must.Succeed(t, yaml.Unmarshal([]byte(document), &want.Object))
		absent := want.Object["absent"] == true
		delete(want.Object, "absent")

		var namesakes []any
		for _, o := range objects {
			if o.GetKind() == want.GetKind() && (want.GetName() == "" || o.GetName() == want.GetName()) {
				namesakes = append(namesakes, plain(t, o.Object))
			}
		}
		if found := holds(namesakes, []any{want.Object}); found == absent {
			got, _ := yaml.Marshal(namesakes)
			t.Errorf("wanted:\n%s\nrendered:\n%.6000s", document, got)
		}
	}
}

// holds reports whether got has all of want. Each item of a list may be anywhere
// in it, a null is a missing key, and a string that starts with ~ is a substring.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, ok := got.(map[string]any)
		for key := range want {
			ok = ok && holds(fields[key], want[key])
		}
		return ok
	case []any:
		items, ok := got.([]any)
		for _, wanted := range want {
			ok = ok && slices.ContainsFunc(items, func(item any) bool { return holds(item, wanted) })
		}
		return ok
	case string:
		if part, partial := strings.CutPrefix(want, "~"); partial {
			text, _ := got.(string)
			return strings.Contains(text, part)
		}
	}
	return reflect.DeepEqual(got, want)
}

// plain returns a value as YAML decodes it, with all numbers of one type.
func plain(t *testing.T, value any) (decoded any) {
	data, err := yaml.Marshal(value)
	must.Succeed(t, err)
	must.Succeed(t, yaml.Unmarshal(data, &decoded))
	return decoded
}

// revealSecret decodes a Secret's data in place, and a values.yaml in it too.
func revealSecret(t *testing.T, o *manifest.Object) {
	if o.GetKind() != "Secret" {
		return
	}
	manifest.Edits{}.Apply(o) // It folds stringData in.
	data, _ := o.Object["data"].(map[string]any)
	for key, value := range data {
		encoded, _ := value.(string)
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		must.Succeed(t, err)
		data[key] = string(decoded)
		if key == "values.yaml" {
			var tree any
			must.Succeed(t, yaml.Unmarshal(decoded, &tree))
			data[key] = tree
		}
	}
}
