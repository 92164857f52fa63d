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
)

// Limits on an unpacked chart, with its subcharts. Helm's own limit applies to
// each nested archive anew.
const (
	MaxChartBytes = 24 << 20
	maxChartDepth = 8
	// parsedWeight is how many times a file counts that Helm parses as it loads a
	// chart, since YAML takes far more memory parsed than written.
	parsedWeight = 8
)

var parsedFiles = []string{"values.yaml", "Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"}

// measure takes an archive's unpacked size from left, and fails when none is.
func measure(archive []byte, left *int64, depth int) error {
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
		if err != nil {
			return err
		}
		const headerBytes = 512
		size := min(header.Size, MaxChartBytes)
		if slices.Contains(parsedFiles, path.Base(strings.ReplaceAll(header.Name, `\`, "/"))) {
			size *= parsedWeight
		}
		if *left -= size + headerBytes; *left < 0 {
			return fmt.Errorf("unpacked, it is larger than the limit of %d MiB", MaxChartBytes>>20)
		}
		if !strings.Contains(header.Name, "charts") || !strings.Contains(header.Name, ".tgz") {
			continue
		}
		nested, err := io.ReadAll(files)
		if err != nil {
			return err
		}
		// Helm drops a byte-order mark from any file before it looks inside.
		if nested = bytes.TrimPrefix(nested, []byte("\ufeff")); !bytes.HasPrefix(nested, []byte{0x1f, 0x8b}) {
			continue
		}
		if err := measure(nested, left, depth+1); err != nil {
			return err
		}
	}
}
