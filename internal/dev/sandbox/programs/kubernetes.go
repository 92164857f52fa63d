package programs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skerry-dev/skerry/internal/catalog"
)

// DefaultMinor is the newest Kubernetes that every source has ready-built.
const DefaultMinor = "v1.34"

// patches is the release that is fetched for each minor.
var patches = map[string]string{
	"v1.30": "v1.30.3",
	"v1.31": "v1.31.4",
	"v1.32": "v1.32.3",
	"v1.33": "v1.33.4",
	"v1.34": "v1.34.3",
	"v1.35": "v1.35.4",
	"v1.36": "v1.36.3",
	"v1.37": "v1.37.2",
}

// kubernetesPrograms is what a folder must hold to count as a Release.
var kubernetesPrograms = []string{
	"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet", "kubeadm", "kubectl",
}

// A Release is a folder with the programs of one Kubernetes version.
type Release struct {
	// Version has three parts, as in v1.34.3.
	Version string
	Dir     string
}

// Path returns the path of one of the release's programs.
func (r Release) Path(program string) string { return filepath.Join(r.Dir, program) }

// Minor returns the release's minor version, as in v1.34.
func (r Release) Minor() string { return catalog.Minor(r.Version) }

// Releases are sorted oldest first, one for each minor.
type Releases []Release

// Find returns the release of a version's minor, or says how to get it.
func (rs Releases) Find(v string) (Release, error) {
	minor := catalog.Minor(v)
	for _, r := range rs {
		if r.Minor() == minor {
			return r, nil
		}
	}
	return Release{}, fmt.Errorf("the sandbox has no programs for Kubernetes %s: run `skerry-sandbox fetch %[1]s`", minor)
}

// Installed returns the releases that are at hand. For each minor, a folder in
// SKERRY_KUBERNETES comes before one on PATH, and that before the cache.
func (s *Store) Installed(ctx context.Context) (Releases, error) {
	byMinor := map[string]Release{}
	for minor, patch := range patches {
		if dir := filepath.Join(s.Dir, "kubernetes-"+patch, "bin"); exists(dir) {
			byMinor[minor] = Release{Version: patch, Dir: dir}
		}
	}
	if path, err := exec.LookPath("kube-apiserver"); err == nil {
		if r, err := inspect(ctx, filepath.Dir(path)); err == nil {
			byMinor[r.Minor()] = r
		}
	}
	for _, dir := range filepath.SplitList(os.Getenv("SKERRY_KUBERNETES")) {
		r, err := inspect(ctx, dir)
		if err != nil {
			return nil, fmt.Errorf("cannot use %s from SKERRY_KUBERNETES: %w", dir, err)
		}
		byMinor[r.Minor()] = r
	}
	return slices.SortedFunc(maps.Values(byMinor), func(a, b Release) int { return strings.Compare(a.Version, b.Version) }), nil
}

// Kubernetes returns the release of a minor, and fetches it if need be: from
// conda-forge where micromamba is installed, else from the official releases.
func (s *Store) Kubernetes(ctx context.Context, minor string) (Release, error) {
	return s.obtain(ctx, minor, func(dir, patch string) error {
		condaErr := s.fromConda(ctx, dir, patch)
		if condaErr == nil {
			return nil
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		if err := s.fromReleases(ctx, dir, patch); err != nil {
			return fmt.Errorf("install micromamba, or name a folder with %s in SKERRY_KUBERNETES:\n%w",
				strings.Join(kubernetesPrograms, ", "), errors.Join(condaErr, err))
		}
		return nil
	})
}

func (s *Store) obtain(ctx context.Context, minor string, fill func(dir, patch string) error) (Release, error) {
	installed, err := s.Installed(ctx)
	if err != nil {
		return Release{}, err
	}
	if r, err := installed.Find(minor); err == nil {
		return r, nil
	}
	patch, ok := patches[catalog.Minor(minor)]
	if !ok {
		return Release{}, fmt.Errorf("cannot get Kubernetes %q: choose one of %s", minor, strings.Join(slices.Sorted(maps.Keys(patches)), ", "))
	}
	dir, err := s.once(ctx, "kubernetes-"+patch, func(dir string) error { return fill(dir, patch) })
	if err != nil {
		return Release{}, fmt.Errorf("cannot get Kubernetes %s: %w", patch, err)
	}
	return Release{Version: patch, Dir: filepath.Join(dir, "bin")}, nil
}

func inspect(ctx context.Context, dir string) (Release, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Release{}, err
	}
	for _, program := range kubernetesPrograms {
		if !exists(filepath.Join(dir, program)) {
			return Release{}, fmt.Errorf("it lacks %s", program)
		}
	}
	v, err := reportedVersion(ctx, filepath.Join(dir, "kube-apiserver"))
	if err != nil {
		return Release{}, err
	}
	return Release{Version: "v" + v.String(), Dir: dir}, nil
}
