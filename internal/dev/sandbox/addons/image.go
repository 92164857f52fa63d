package addons

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/xpkg"
)

// PublishImage pushes an image, as repository:tag, that holds one static program under this name.
func PublishImage(ctx context.Context, reference, name, program string) error {
	image, err := imageOf(name, program)
	if err != nil {
		return fmt.Errorf("cannot make the image of %s: %w", name, err)
	}
	return xpkg.Push(control.Registry+"/"+reference, []v1.Image{image}, remote.WithContext(ctx))
}

// imageOf does not compress its layer, which would cost seconds here and again on every node.
func imageOf(name, program string) (v1.Image, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	headerErr := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(binary))})
	_, writeErr := archive.Write(binary)
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, configErr := mutate.ConfigFile(base, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: []string{"/" + name}, Env: []string{"PATH=/"}},
	})
	if err := errors.Join(headerErr, writeErr, archive.Close(), configErr); err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, static.NewLayer(layer.Bytes(), types.OCIUncompressedLayer))
}
