package helm

import (
	"testing"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/internal/helm/source"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// Release records store these values. If one changed, every release would be upgraded.
func TestDigestsAreAsReleased(t *testing.T) {
	full := Release{
		Source: source.Chart{Repository: "https://helm.cilium.io", Name: "cilium", Version: "1.18.2"}.String(),
		Values: values.Values{"a": 1}, Override: values.Values{"b": true},
		Edits: manifest.Edits{Keep: []string{"Secret"}, ImageMirror: "mirror.example.com"},
	}
	for what, c := range map[string]struct{ got, want string }{
		"source":               {full.Source, "cilium 1.18.2 from https://helm.cilium.io"},
		"digest":               {full.Digest(), "948af172c6cb8262bbea0d25ea2ad4e7"},
		"digest at a revision": {full.digestAt(3), "884d5fefbb9a3104fe7eabf0db581da0"},
		"digest of a source":   {Release{Source: "x"}.Digest(), "ee7bd4c48c9c43b1068696c254751f09"},
	} {
		if c.got != c.want {
			t.Errorf("%s = %q, want %q", what, c.got, c.want)
		}
	}
}
