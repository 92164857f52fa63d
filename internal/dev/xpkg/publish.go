package xpkg

import (
	"io/fs"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// PublishDefinitions pushes every package without its program, which takes no
// compiler and milliseconds. That suits a Crossplane whose package runtime is
// External. It returns the packages, each after its dependencies.
func PublishDefinitions(source fs.FS, r Release, options ...remote.Option) ([]Package, error) {
	packages, err := List(source)
	if err != nil {
		return nil, err
	}
	for _, p := range packages {
		image, err := Build(source, p, r, nil)
		if err != nil {
			return nil, err
		}
		if err := Push(r.Reference(p), []v1.Image{image}, options...); err != nil {
			return nil, err
		}
	}
	return packages, nil
}
