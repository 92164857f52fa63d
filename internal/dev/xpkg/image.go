package xpkg

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// layerAnnotation tells Crossplane what a layer holds.
const layerAnnotation = "io.crossplane.xpkg"

// Build returns a package as an image. A provider or function goes on top of
// its Runtime. With a nil base, the image holds the package's YAML alone.
func Build(source fs.FS, p Package, r Release, base v1.Image) (v1.Image, error) {
	if err := r.Check(p); err != nil {
		return nil, err
	}
	contents, err := Contents(source, p, r)
	if err != nil {
		return nil, fmt.Errorf("cannot build %s: %w", p.Name, err)
	}
	exampleStream, err := examples(source, p)
	if err != nil {
		return nil, fmt.Errorf("cannot collect the examples of %s: %w", p.Name, err)
	}

	image := base
	if image == nil {
		image, err = emptyImage(runtime.GOARCH, v1.Config{})
	}
	if err == nil {
		image, err = appendAnnotated(image, "base", file{name: "package.yaml", mode: 0o644, data: contents})
	}
	if err == nil && len(exampleStream) > 0 {
		image, err = appendAnnotated(image, "upbound", file{name: ".up/examples.yaml", mode: 0o644, data: exampleStream})
	}
	if err != nil {
		return nil, fmt.Errorf("cannot assemble %s: %w", p.Name, err)
	}
	return image, nil
}

func appendAnnotated(image v1.Image, annotation string, f file) (v1.Image, error) {
	layer, err := newLayer(f)
	if err != nil {
		return nil, err
	}
	digest, err := layer.Digest()
	if err != nil {
		return nil, err
	}
	configFile, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	// A saved .xpkg loses its annotations. `crossplane xpkg push` restores them
	// from these labels.
	config := configFile.Config.DeepCopy()
	if config.Labels == nil {
		config.Labels = map[string]string{}
	}
	config.Labels[layerAnnotation+":"+digest.String()] = annotation
	if image, err = mutate.Config(image, *config); err != nil {
		return nil, err
	}
	return mutate.Append(image, mutate.Addendum{Layer: layer, Annotations: map[string]string{layerAnnotation: annotation}})
}

func emptyImage(arch string, config v1.Config) (v1.Image, error) {
	return mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, Config: config, RootFS: v1.RootFS{Type: "layers"}})
}

// A file is an entry of a layer. A name that ends in a slash is a folder.
type file struct {
	name string
	mode int64
	data []byte
}

// newLayer leaves out times and owners, so that a build can be repeated.
func newLayer(files ...file) (v1.Layer, error) {
	archive := &bytes.Buffer{}
	w := tar.NewWriter(archive)
	for _, f := range files {
		if err := w.WriteHeader(&tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data))}); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.data); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(archive.Bytes())), nil
	}, tarball.WithCompressedCaching)
}
