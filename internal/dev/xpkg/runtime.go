package xpkg

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

// caBundles are where Linux distributions and macOS keep their CA roots.
var caBundles = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

// Runtime returns an image that runs a static Linux program as a user other
// than root. Beside the program it holds only CA roots and an empty /tmp.
func Runtime(program, arch string, caRoots []byte) (v1.Image, error) {
	binary, err := os.ReadFile(program)
	if err != nil {
		return nil, fmt.Errorf("cannot read the program: %w", err)
	}
	entrypoint := "usr/local/bin/" + filepath.Base(program)
	layer, err := newLayer(
		file{name: "tmp/", mode: 0o1777},
		file{name: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, data: caRoots},
		file{name: entrypoint, mode: 0o755, data: binary},
	)
	if err != nil {
		return nil, fmt.Errorf("cannot archive %s: %w", program, err)
	}
	image, err := emptyImage(arch, v1.Config{
		Entrypoint: []string{"/" + entrypoint},
		User:       "65532:65532",
		Env:        []string{"HOME=/tmp", "PATH=/usr/local/bin"},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start an image: %w", err)
	}
	return mutate.AppendLayers(image, layer)
}

// CARoots reads a bundle of PEM certificates: the named file, or with no name
// this machine's own.
func CARoots(bundle string) ([]byte, error) {
	candidates := caBundles
	if bundle != "" {
		candidates = []string{bundle}
	}
	var failures error
	for _, candidate := range candidates {
		roots, err := os.ReadFile(candidate)
		if err == nil && x509.NewCertPool().AppendCertsFromPEM(roots) {
			return roots, nil
		}
		if err == nil {
			err = fmt.Errorf("%s holds no certificate", candidate)
		}
		failures = errors.Join(failures, err)
	}
	return nil, fmt.Errorf("cannot read CA roots; name a PEM bundle in CA_ROOTS: %w", failures)
}
