//go:build ml

package ml

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/dev/xpkg"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// An image holds busybox, this machine's C library, and real programs.
type image struct {
	// conda is unpacked at /opt/conda, which is first on PATH.
	conda programs.Environment
	// programs maps paths in the image to files of this machine, and scripts to their text.
	programs, scripts map[string]string
	entrypoint        []string
	user              string
}

// unneeded are the parts of an environment that no program reads as it runs.
var unneeded = regexp.MustCompile(`^(conda-meta|include|fonts|share/(man|doc|info|terminfo))$|site-packages/(pandas|scipy|sklearn|numpy|matplotlib|pyarrow)/(.*/)?tests$|\.(a|map)$`)

// publish pushes an image under the name that a chart asks for. The sandbox's nodes
// look for every name in its registry, so the chart's values need no change.
func (i image) publish(t *testing.T, reference string) {
	t.Helper()
	tag, err := name.NewTag(reference)
	must.Succeed(t, err)
	built := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	built, err = mutate.ConfigFile(built, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Entrypoint: i.entrypoint, User: i.user, Env: []string{"PATH=/opt/conda/bin:/usr/bin:/bin"}},
	})
	must.Succeed(t, err)

	busybox, err := exec.LookPath("busybox")
	must.Succeed(t, err)
	shell, err := machine.BusyboxFiles(busybox)
	must.Succeed(t, err)
	for _, content := range slices.Concat([][]byte{shell}, baseLayers(t), i.layers(t)) {
		// Compressing would cost more, here and on every node, than loopback saves.
		built, err = mutate.AppendLayers(built, static.NewLayer(content, types.OCIUncompressedLayer))
		must.Succeed(t, err)
	}
	must.Succeed(t, xpkg.Push(control.Registry+"/"+tag.RepositoryStr()+":"+tag.TagStr(), []v1.Image{built},
		remote.WithContext(t.Context()), remote.WithTransport(harness.Sandbox(t).Transport())))
}

// baseLayers have what conda-forge's programs expect of a system.
func baseLayers(t *testing.T) [][]byte {
	l := newLayers(t)
	l.file("etc/passwd", []byte("root:x:0:0::/root:/bin/sh\npostgres:x:26:26::/tmp:/bin/sh\napp:x:1001:1001::/tmp:/bin/sh\n"))
	l.link("usr/bin/env", "/bin/busybox")
	linked, err := exec.CommandContext(t.Context(), "ldd", "/bin/sh").Output()
	must.Succeed(t, err)
	for _, file := range regexp.MustCompile(`/\S+`).FindAllString(string(linked), -1) {
		l.copy(file, file)
		if path.Base(file) == "libc.so.6" {
			for _, part := range []string{"libm.so.6", "libdl.so.2", "libpthread.so.0", "libresolv.so.2", "librt.so.1", "libutil.so.1"} {
				l.copy(path.Join(path.Dir(file), part), path.Join(path.Dir(file), part))
			}
		}
	}
	return l.close()
}

func (i image) layers(t *testing.T) [][]byte {
	l := newLayers(t)
	for _, file := range slices.Sorted(maps.Keys(i.programs)) {
		l.copy(file, i.programs[file])
	}
	for _, file := range slices.Sorted(maps.Keys(i.scripts)) {
		l.file(file, []byte(i.scripts[file]))
	}
	if i.conda == nil {
		return l.close()
	}
	root := environment(t, i.conda)
	l.link(programs.BuiltAt(root), "/opt/conda")
	must.Succeed(t, fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		switch skip := unneeded.MatchString(file); {
		case err != nil:
			return err
		case entry.IsDir() && skip:
			return fs.SkipDir
		case entry.IsDir() || skip:
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(root, file))
			l.link("opt/conda/"+file, target)
			return err
		default:
			l.copy("opt/conda/"+file, filepath.Join(root, file))
		}
		return nil
	}))
	return l.close()
}

func environment(t *testing.T, e programs.Environment) string {
	t.Helper()
	store, err := programs.Open(os.Stderr)
	must.Succeed(t, err)
	root, err := store.Environment(t.Context(), e)
	must.Succeed(t, err)
	return root
}

// layerSize keeps layers small, since the sandbox's registry copies each several times in memory.
const layerSize = 32 << 20

// layers are tar archives whose files every user can read and run.
type layers struct {
	t       *testing.T
	full    [][]byte
	content bytes.Buffer
	archive *tar.Writer
}

func newLayers(t *testing.T) *layers {
	l := &layers{t: t}
	l.archive = tar.NewWriter(&l.content)
	return l
}

func (l *layers) add(header tar.Header, content []byte) {
	if l.content.Len() > layerSize {
		l.close()
	}
	header.Name, header.Mode, header.Size = strings.TrimPrefix(header.Name, "/"), 0o755, int64(len(content))
	must.Succeed(l.t, l.archive.WriteHeader(&header))
	_, err := l.archive.Write(content)
	must.Succeed(l.t, err)
}

func (l *layers) file(name string, content []byte) { l.add(tar.Header{Name: name}, content) }

func (l *layers) link(name, target string) {
	l.add(tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}, nil)
}

// copy keeps the file's time, by which Python knows that its compiled form is current.
func (l *layers) copy(name, from string) {
	info, err := os.Stat(from)
	must.Succeed(l.t, err)
	content, err := os.ReadFile(from)
	must.Succeed(l.t, err)
	l.add(tar.Header{Name: name, ModTime: info.ModTime().Truncate(time.Second)}, content)
}

// close ends the current layer, and returns all so far.
func (l *layers) close() [][]byte {
	must.Succeed(l.t, l.archive.Close())
	l.full = append(l.full, bytes.Clone(l.content.Bytes()))
	l.content.Reset()
	l.archive = tar.NewWriter(&l.content)
	return l.full
}
