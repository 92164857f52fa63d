package charts

import (
	"encoding/json"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

// Settings are values by dotted key, as a chart's documentation names them.
// They suit charts whose keys lie too deep for structs to be readable.
type Settings map[string]any

// MarshalJSON nests the keys.
func (s Settings) MarshalJSON() ([]byte, error) { return json.Marshal(s.nested()) }

// nested also opens the Settings within, so that a longer key can add to them.
func (s Settings) nested() values.Values {
	layers := make([]values.Values, 0, len(s))
	for path, value := range s {
		if inner, ok := value.(Settings); ok {
			value = inner.nested()
		}
		layers = append(layers, values.At(path, value))
	}
	return values.Merge(layers...)
}

// Mirror points keys at the Catalog's mirror of the chart's default images. The
// provider mirrors the containers that a chart renders; this is for the images
// of pods that something starts later.
func (b *Builder) Mirror(s Settings, images map[string]string) {
	if b.Catalog.Mirror.Images == "" {
		return
	}
	for path, image := range images {
		s[path] = b.Image(image)
	}
}

// Image returns an image's name at this site.
func (b *Builder) Image(image string) string {
	site := catalog.Catalog{CatalogSpec: *b.Catalog}
	return site.MirrorImage(image)
}

// Requests are a container's resources, with no limits. The autoscaler adds no
// node for a pod that requests nothing, and a kubelet evicts such a pod first.
func Requests(cpu, memory string) Settings {
	return Settings{"requests.cpu": cpu, "requests.memory": memory}
}
