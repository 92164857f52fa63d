// Package pack builds small charts in memory and pushes them to a registry, for
// the sandbox and for tests. It does without the Helm SDK.
package pack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/registry/remote"
)

const (
	configType = "application/vnd.cncf.helm.config.v1+json"
	layerType  = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// A Chart is a chart's source. Its Chart.yaml is made from Name and Version.
type Chart struct {
	Name, Version string
	// Files are keyed by their path in the chart, such as templates/app.yaml.
	Files map[string]string
}

// metadata is Chart.yaml, in the JSON that a registry wants too.
func (c Chart) metadata() []byte {
	return fmt.Appendf(nil, `{"apiVersion":"v2","name":%q,"version":%q,"appVersion":%[2]q}`, c.Name, c.Version)
}

// Archive returns the chart as helm package would.
func (c Chart) Archive() ([]byte, error) {
	files := map[string]string{"Chart.yaml": string(c.metadata())}
	maps.Copy(files, c.Files)

	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: c.Name + "/" + path, Mode: 0o644, Size: int64(len(files[path]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write([]byte(files[path])); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(archive.Close(), zipped.Close()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// Push uploads the chart, over plain HTTP, to a repository such as
// oci://localhost:5000/charts. A nil transport is the default one.
func (c Chart) Push(ctx context.Context, repository string, transport http.RoundTripper) error {
	archive, err := c.Archive()
	if err != nil {
		return fmt.Errorf("cannot pack chart %s: %w", c.Name, err)
	}
	return c.PushArchive(ctx, archive, repository, transport)
}

// PushArchive is Push for a chart that is packed already. It skips Files.
func (c Chart) PushArchive(ctx context.Context, archive []byte, repository string, transport http.RoundTripper) error {
	if err := c.push(ctx, archive, strings.TrimPrefix(repository, "oci://"), transport); err != nil {
		return fmt.Errorf("cannot push chart %s: %w", c.Name, err)
	}
	return nil
}

func (c Chart) push(ctx context.Context, archive []byte, repository string, transport http.RoundTripper) error {
	repo, err := remote.NewRepository(repository + "/" + c.Name)
	if err != nil {
		return err
	}
	repo.PlainHTTP, repo.Client = true, &http.Client{Transport: transport}
	config, configErr := oras.PushBytes(ctx, repo, configType, c.metadata())
	layer, layerErr := oras.PushBytes(ctx, repo, layerType, archive)
	if err := errors.Join(configErr, layerErr); err != nil {
		return err
	}
	manifest, err := oras.PackManifest(ctx, repo, oras.PackManifestVersion1_0, "", oras.PackManifestOptions{
		ConfigDescriptor: &config,
		Layers:           []ocispec.Descriptor{layer},
	})
	if err != nil {
		return err
	}
	return repo.Tag(ctx, manifest, strings.ReplaceAll(c.Version, "+", "_"))
}
