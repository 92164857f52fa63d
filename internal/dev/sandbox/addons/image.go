package addons

import (
	"archive/tar"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/xpkg"
)

// PublishImage pushes an image, as repository:tag, that holds one program under this name.
func PublishImage(ctx context.Context, reference, name, program string, options ...remote.Option) error {
	image, err := imageOf(name, program)
	if err != nil {
		return fmt.Errorf("cannot make the image of %s: %w", name, err)
	}
	return xpkg.Push(control.Registry+"/"+reference, []v1.Image{image}, append(options, remote.WithContext(ctx))...)
}

// loaderOf returns the dynamic loader that a program names, or "". conda-forge's need one, and no library.
func loaderOf(program string) (string, error) {
	file, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer file.Close()
	section := file.Section(".interp")
	if section == nil {
		return "", nil
	}
	path, err := section.Data()
	return strings.TrimRight(string(path), "\x00"), err
}

// imageOf does not compress its layer, which would cost seconds here and again on every node.
func imageOf(name, program string) (v1.Image, error) {
	files := map[string]string{name: program}
	if loader, err := loaderOf(program); err != nil {
		return nil, err
	} else if loader != "" {
		files[loader[1:]] = loader
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for inImage, path := range files {
		data, err := os.ReadFile(path)
		if err == nil {
			err = archive.WriteHeader(&tar.Header{Name: inImage, Mode: 0o755, Size: int64(len(data))})
		}
		if err == nil {
			_, err = archive.Write(data)
		}
		if err != nil {
			return nil, err
		}
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, configErr := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/" + name}, Env: []string{"PATH=/"}},
	})
	if err := errors.Join(archive.Close(), configErr); err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer))
}
