package programs

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

func (s *Store) fromConda(ctx context.Context, dir, patch string) error {
	v := strings.TrimPrefix(patch, "v")
	return s.condaInstall(ctx, dir, "kubernetes-server="+v, "kubernetes-client="+v)
}

func (s *Store) condaInstall(ctx context.Context, dir string, packages ...string) error {
	micromamba, err := exec.LookPath("micromamba")
	if err != nil {
		return err
	}
	defer s.Announce("Fetching %s from conda-forge (once)", packages[0])()
	_, err = output(exec.CommandContext(ctx, micromamba, append([]string{"create", "--yes", "--prefix", dir, "--channel", "conda-forge"}, packages...)...))
	return err
}

// A Package is a program that conda-forge builds.
type Package struct{ program, name, version string }

// The packages that tests use.
var (
	Traefik = Package{"traefik", "traefik", "3.7.1"}
	MinIO   = Package{"minio", "minio-server", "2025.01.20.14.49.07"}
	Restic  = Package{"restic", "restic", "0.18.1"}
)

// Package returns the path of a program: one on PATH, or conda-forge's.
func (s *Store) Package(ctx context.Context, p Package) (string, error) {
	if path, err := exec.LookPath(p.program); err == nil {
		return path, nil
	}
	dir, err := s.once(ctx, p.name+"-"+p.version, func(dir string) error { return s.condaInstall(ctx, dir, p.name+"="+p.version) })
	if err != nil {
		return "", fmt.Errorf("cannot get %s: put version %s or later on PATH, or install micromamba: %w", p.program, p.version, err)
	}
	return filepath.Join(dir, "bin", p.program), nil
}

// An Environment is packages of conda-forge, each as name=version or as a name, that are installed together.
type Environment []string

// Environment returns the folder of an environment. Its files name another, BuiltAt.
func (s *Store) Environment(ctx context.Context, e Environment) (string, error) {
	name := fmt.Sprintf("%s-%.4x", strings.ReplaceAll(e[0], "=", "-"), sha256.Sum256(fmt.Append(nil, e)))
	dir, err := s.once(ctx, name, func(dir string) error { return s.condaInstall(ctx, dir, e...) })
	if err != nil {
		return "", fmt.Errorf("cannot get %s from conda-forge, which takes micromamba: %w", e[0], err)
	}
	return dir, nil
}

func (s *Store) fromReleases(ctx context.Context, dir, patch string) error {
	defer s.Announce("Fetching Kubernetes %s from %s (once)", patch, s.Releases)()
	bin := filepath.Join(dir, "bin")
	if err := os.MkdirAll(bin, 0o750); err != nil {
		return err
	}
	for _, program := range kubernetesPrograms {
		url := strings.Join([]string{s.Releases, patch, "bin", runtime.GOOS, runtime.GOARCH, program}, "/")
		if err := downloadChecked(ctx, url, filepath.Join(bin, program)); err != nil {
			return err
		}
	}
	return nil
}

// downloadChecked saves a program, and compares it with the checksum beside it.
func downloadChecked(ctx context.Context, url, path string) error {
	var published bytes.Buffer
	if err := download(ctx, url+".sha256", &published); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	sum := sha256.New()
	if err := errors.Join(download(ctx, url, io.MultiWriter(file, sum)), file.Close()); err != nil {
		return err
	}
	if !strings.HasPrefix(published.String(), hex.EncodeToString(sum.Sum(nil))) {
		return fmt.Errorf("%s does not match its published checksum", url)
	}
	return nil
}

func download(ctx context.Context, url string, to io.Writer) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, resp.Status)
	}
	_, err = io.Copy(to, resp.Body)
	return err
}

// CanCompile reports whether a module under hack/tools pins a minor, as one
// does for each that conda-forge lacks.
func (s *Store) CanCompile(minor string) bool { return exists(s.toolDir("kubernetes-" + minor)) }

// Compile returns the release of a minor, and builds it if need be.
func (s *Store) Compile(ctx context.Context, minor string) (Release, error) {
	return s.obtain(ctx, minor, func(dir, patch string) error {
		defer s.Announce("Compiling Kubernetes %s (once, about ten minutes)", patch)()
		// Unstamped, the programs call themselves v0.0.0 and kubeadm refuses them.
		const stamp = " -X k8s.io/component-base/version."
		ldflags := "-ldflags=-s -w" + stamp + "gitVersion=" + patch + stamp + "gitMajor=1" +
			stamp + "gitMinor=" + strings.TrimPrefix(minor, "v1.")
		_, err := Go(ctx, s.toolDir("kubernetes-"+minor), "build", ldflags, "-o", filepath.Join(dir, "bin")+string(filepath.Separator), "tool")
		return err
	})
}
