package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// Limits on an unpacked chart, with its subcharts. Helm's own limit applies to
// each nested archive anew.
const (
	MaxChartBytes = 24 << 20
	maxChartDepth = 8
	// parsedWeight is how many times a file counts that Helm parses as it loads a
	// chart, since YAML takes far more memory parsed than written.
	parsedWeight = 8
	// headerBytes is what even an empty file counts.
	headerBytes = 512
)

var (
	parsedFiles = []string{"values.yaml", "Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"}

	errChartSize = fmt.Errorf("unpacked, it is larger than the limit of %d MiB", MaxChartBytes>>20)
)

// An allowance is how many bytes a chart may still take.
type allowance int64

func (a *allowance) take(size int64) error {
	if *a -= allowance(size); *a < 0 {
		return errChartSize
	}
	return nil
}

// measure takes an archive's unpacked size, before Helm unpacks it.
func (a *allowance) measure(archive []byte, depth int) error {
	if depth > maxChartDepth {
		return fmt.Errorf("its subcharts are nested deeper than the limit of %d", maxChartDepth)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return errors.New("it is not a gzipped archive")
	}
	for files := tar.NewReader(unzipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = a.measureFile(header, files, depth)
		}
		if err != nil {
			return err
		}
	}
}

func (a *allowance) measureFile(header *tar.Header, content io.Reader, depth int) error {
	name := path.Clean(strings.ReplaceAll(header.Name, `\`, "/"))
	parsed := slices.Contains(parsedFiles, path.Base(name))
	nested := strings.Contains(name, "charts") && strings.Contains(name, ".tgz")
	size := min(header.Size, MaxChartBytes)
	if parsed {
		size *= parsedWeight
	}
	if err := a.take(size + headerBytes); err != nil || (!parsed && !nested) {
		return err
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	// Helm drops these three bytes even from an archive, which safeyaml.Text could corrupt.
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch {
	case bytes.HasPrefix(data, []byte{0x1f, 0x8b}):
		return a.measure(data, depth+1)
	case !parsed:
		return nil
	}
	expanded, err := safeyaml.Size(data)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return a.take(int64(expanded-len(data)) * parsedWeight)
}

// measureCopies takes the values of a loaded chart and its subcharts, once for
// each name under which a subchart is used: Helm copies them for every alias.
func (a *allowance) measureCopies(c *chart.Chart) error {
	size := headerBytes
	for _, file := range c.Raw {
		if file.Name == "values.yaml" {
			expanded, _ := safeyaml.Size(file.Data) // It has been measured without an error.
			size += expanded * parsedWeight
		}
	}
	if err := a.take(int64(size)); err != nil {
		return err
	}
	uses := map[string]int{}
	for _, dependency := range c.Metadata.Dependencies {
		uses[dependency.Name]++
	}
	for _, sub := range c.Dependencies() {
		for range max(uses[sub.Name()], 1) {
			if err := a.measureCopies(sub); err != nil {
				return err
			}
		}
	}
	return nil
}
