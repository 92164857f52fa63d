package xpkg

import (
	"fmt"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Push publishes one image as it is, and several as an index with one for each
// architecture.
func Push(reference string, images []v1.Image, options ...remote.Option) error {
	tag, err := name.NewTag(reference, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("cannot parse %s: %w", reference, err)
	}
	var manifest remote.Taggable = images[0]
	if len(images) > 1 {
		if manifest, err = index(images); err != nil {
			return fmt.Errorf("cannot index %s: %w", reference, err)
		}
	}
	if err := remote.Push(tag, manifest, options...); err != nil {
		return fmt.Errorf("cannot push %s: %w", reference, err)
	}
	return nil
}

func index(images []v1.Image) (v1.ImageIndex, error) {
	all := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	for _, image := range images {
		config, err := image.ConfigFile()
		if err != nil {
			return nil, err
		}
		all = mutate.AppendManifests(all, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return all, nil
}
