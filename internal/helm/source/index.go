package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// maxParsedBytes bounds what is parsed of an index, which takes some thirty
// times its size in memory.
const maxParsedBytes = 6 << 20

type index struct {
	Entries map[string][]indexEntry `json:"entries"`
}

type indexEntry struct {
	Version string   `json:"version"`
	Digest  string   `json:"digest"`
	URLs    []string `json:"urls"`
}

// fromIndex downloads a chart from a repository with an index.yaml.
func fromIndex(ctx context.Context, w *web, chart Chart) ([]byte, error) {
	indexURL, err := url.Parse(strings.TrimSuffix(chart.Repository, "/") + "/index.yaml")
	if err != nil {
		return nil, err
	}
	data, err := w.get(ctx, indexURL.String(), MaxIndexBytes, true)
	if err != nil {
		return nil, fmt.Errorf("index.yaml: %w", err)
	}
	found, err := find(data, chart)
	if err != nil {
		return nil, err
	}
	location, err := indexURL.Parse(found.URLs[0])
	if err != nil {
		return nil, err
	}
	// An index may point anywhere, and the credentials are for the repository alone.
	signIn := location.Scheme == indexURL.Scheme && location.Host == indexURL.Host
	if location.Scheme+"://" == ociScheme {
		if location.Host != indexURL.Host {
			w = &web{client: w.client}
		}
		return pull(ctx, w, location.Host+location.Path)
	}
	archive, err := w.get(ctx, location.String(), MaxChartBytes, signIn)
	if err != nil {
		return nil, err
	}
	return archive, verify(archive, strings.TrimPrefix(found.Digest, "sha256:"))
}

func find(data []byte, chart Chart) (indexEntry, error) {
	data = section(data, chart.Name)
	if len(data) > maxParsedBytes {
		return indexEntry{}, fmt.Errorf("index.yaml has no entry for it within the limit of %d MiB", maxParsedBytes>>20)
	}
	var idx index
	err := safeyaml.Unmarshal(data, maxParsedBytes, &idx)
	if errors.Is(err, safeyaml.ErrTooLarge) {
		return indexEntry{}, fmt.Errorf("index.yaml: %w", err)
	}
	if err != nil {
		return indexEntry{}, errors.New("index.yaml is not the index of a Helm repository")
	}
	versions := idx.Entries[chart.Name]
	if len(versions) == 0 {
		return indexEntry{}, errors.New("the repository has no such chart")
	}
	for _, v := range versions {
		if strings.TrimPrefix(v.Version, "v") == strings.TrimPrefix(chart.Version, "v") && len(v.URLs) > 0 {
			return v, nil
		}
	}
	return indexEntry{}, fmt.Errorf("the repository has no such version; the first that it lists is %s", versions[0].Version)
}

// section cuts one chart's entries out of an index laid out as Helm writes it.
// It returns any other index whole.
func section(data []byte, name string) []byte {
	heading := []byte("\n  " + name + ":\n")
	_, rest, found := bytes.Cut(data, heading)
	if !found {
		return data
	}
	cut := append([]byte("entries:"), heading...)
	for line := range bytes.Lines(rest) {
		inside := bytes.HasPrefix(line, []byte("   ")) || bytes.HasPrefix(line, []byte("  -")) || len(bytes.TrimSpace(line)) == 0
		if !inside {
			break
		}
		cut = append(cut, line...)
	}
	return cut
}
