// Package programs finds, fetches or builds the third-party programs that the
// sandbox and the integration tests run, and keeps them in a per-user cache.
package programs

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// A Store hands out programs. Any number of processes may share its folder.
type Store struct {
	// Dir is the cache.
	Dir string
	// Source is Skerry's source tree, whose hack/tools pins what is built.
	Source string
	// Releases is the base URL of the official Kubernetes releases.
	Releases string
	// Progress receives a few lines for each slow step.
	Progress io.Writer
}

// Open returns the user's store: SKERRY_CACHE, or a folder in their cache.
func Open(progress io.Writer) (*Store, error) {
	source, err := FindSource()
	if err != nil {
		return nil, err
	}
	dir := os.Getenv("SKERRY_CACHE")
	if dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("cannot find a cache folder, set SKERRY_CACHE: %w", err)
		}
		dir = filepath.Join(cache, "skerry")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, fmt.Errorf("cannot resolve SKERRY_CACHE: %w", err)
	}
	return &Store{Dir: dir, Source: source, Releases: "https://dl.k8s.io/release", Progress: progress}, nil
}

// FindSource returns Skerry's source tree: SKERRY_SOURCE, or the one that
// holds the working directory or this program.
func FindSource() (string, error) {
	cwd, _ := os.Getwd()
	self, _ := os.Executable()
	starts := []string{cwd, self}
	if set := os.Getenv("SKERRY_SOURCE"); set != "" {
		starts = []string{set}
	}
	for _, start := range starts {
		for dir, _ := filepath.Abs(start); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if exists(filepath.Join(dir, "hack", "tools", Crossplane.folder, "go.mod")) {
				return dir, nil
			}
		}
	}
	return "", errors.New("cannot find Skerry's source tree: run this inside a clone, or set SKERRY_SOURCE to one")
}

// once returns the cache entry of that name, and has fill make it when it is
// missing. An entry appears whole or not at all.
func (s *Store) once(ctx context.Context, name string, fill func(dir string) error) (string, error) {
	entry := filepath.Join(s.Dir, name)
	if exists(entry) {
		return entry, nil
	}
	if err := os.MkdirAll(s.Dir, 0o750); err != nil {
		return "", fmt.Errorf("cannot create the cache: %w", err)
	}
	lock := flock.New(entry + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("cannot lock %s: %w", entry, err)
	}
	defer lock.Close()
	if exists(entry) {
		return entry, nil
	}

	partial := BuiltAt(entry)
	if err := os.RemoveAll(partial); err != nil {
		return "", fmt.Errorf("cannot clear an interrupted download: %w", err)
	}
	if err := fill(partial); err != nil {
		return "", errors.Join(err, os.RemoveAll(partial))
	}
	return entry, os.Rename(partial, entry)
}

// BuiltAt is where a cache entry was made, before it got its name.
func BuiltAt(entry string) string { return entry + ".partial" }

// Announce says that a slow step has begun, and keeps saying so until the
// returned function is called.
func (s *Store) Announce(format string, args ...any) (done func()) {
	what, began := fmt.Sprintf(format, args...), time.Now()
	_, _ = fmt.Fprintf(s.Progress, "%s ...\n", what)
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-stop:
				return
			case <-time.After(30 * time.Second):
				_, _ = fmt.Fprintf(s.Progress, "%s ... %s so far\n", what, time.Since(began).Round(time.Second))
			}
		}
	}()
	return func() { close(stop); <-stopped }
}

// goEnv is also included by the Makefile, so that all builds share one cache.
// The linker drops debug information, so the compiler need not write it.
//
//go:embed go.env
var goEnv string

// Go runs the go command in dir. A tool's module may ask for a newer toolchain.
func Go(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = slices.Concat(os.Environ(), strings.Split(strings.TrimSpace(goEnv), "\n"), []string{"GOTOOLCHAIN=auto", "GOWORK=off"})
	return output(cmd)
}

// output is cmd.Output with the end of standard error in the error.
func output(cmd *exec.Cmd) ([]byte, error) {
	const keep = 2000
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		said := bytes.TrimSpace(stderr.Bytes())
		return nil, fmt.Errorf("%s: %w: %s", filepath.Base(cmd.Path), err, said[max(0, len(said)-keep):])
	}
	return out, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
