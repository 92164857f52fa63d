package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

const (
	ociScheme        = "oci://"
	chartLayer       = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	maxManifestBytes = 1 << 20
)

// fromRegistry downloads a chart from an OCI registry.
func fromRegistry(ctx context.Context, w *web, chart Chart) ([]byte, error) {
	repository := strings.TrimSuffix(strings.TrimPrefix(chart.Repository, ociScheme), "/")
	// A tag cannot hold a plus, so Helm writes an underscore.
	return pull(ctx, w, repository+"/"+chart.Name+":"+strings.ReplaceAll(chart.Version, "+", "_"))
}

func pull(ctx context.Context, w *web, reference string) ([]byte, error) {
	repo, err := remote.NewRepository(reference)
	if err != nil {
		return nil, err
	}
	repo.Client = &auth.Client{
		Client:     w.client,
		Cache:      auth.NewCache(),
		Credential: auth.StaticCredential(repo.Reference.Registry, auth.Credential{Username: w.access.Username, Password: w.access.Password}),
	}
	layer, err := findLayer(ctx, repo)
	if errors.Is(err, http.ErrSchemeMismatch) && isLocal(repo.Reference.Registry) {
		repo.PlainHTTP = true
		layer, err = findLayer(ctx, repo)
	}
	if err != nil {
		return nil, err
	}
	blob, err := repo.Fetch(ctx, layer)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	archive, err := readAtMost(blob, MaxChartBytes)
	if err != nil {
		return nil, err
	}
	return archive, verify(archive, strings.TrimPrefix(layer.Digest.String(), "sha256:"))
}

func findLayer(ctx context.Context, repo *remote.Repository) (ocispec.Descriptor, error) {
	_, body, err := repo.FetchReference(ctx, repo.Reference.Reference)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	defer body.Close()
	data, err := readAtMost(body, maxManifestBytes)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return ocispec.Descriptor{}, fmt.Errorf("cannot read its OCI manifest: %w", err)
	}
	for _, layer := range manifest.Layers {
		if layer.MediaType == chartLayer {
			return layer, layer.Digest.Validate()
		}
	}
	return ocispec.Descriptor{}, errors.New("it is not a Helm chart")
}

// isLocal tells the registries that may do without TLS, as they may for Crossplane.
func isLocal(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && (ip.IsLoopback() || ip.IsPrivate()))
}
