package machine

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Images that every real machine holds, made from this machine's busybox.
const (
	BusyboxImage = "docker.io/library/busybox:stable"
	PauseImage   = "sandbox.skerry.dev/pause:1"
)

// imageArchive returns both images, as an archive that containerd imports.
func imageArchive(busybox string) ([]byte, error) {
	files, err := BusyboxFiles(busybox)
	if err != nil {
		return nil, fmt.Errorf("cannot pack busybox: %w", err)
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return nil, fmt.Errorf("cannot make a layer of busybox: %w", err)
	}
	images := map[name.Reference]v1.Image{}
	for reference, command := range map[string][]string{BusyboxImage: {"sh"}, PauseImage: {"sleep", "2147483647"}} {
		tag, err := name.NewTag(reference)
		if err != nil {
			return nil, fmt.Errorf("cannot name an image: %w", err)
		}
		image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
			OS: "linux", Architecture: runtime.GOARCH,
			RootFS: v1.RootFS{Type: "layers"},
			Config: v1.Config{Cmd: command, Env: []string{"PATH=/bin"}},
		})
		if err == nil {
			images[tag], err = mutate.AppendLayers(image, layer)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot assemble %s: %w", reference, err)
		}
	}
	var archive bytes.Buffer
	if err := tarball.MultiRefWrite(images, &archive); err != nil {
		return nil, fmt.Errorf("cannot archive the images: %w", err)
	}
	return archive.Bytes(), nil
}

// BusyboxFiles returns a layer with a static busybox, its applets and /tmp.
func BusyboxFiles(busybox string) ([]byte, error) {
	program, err := os.ReadFile(busybox)
	if err != nil {
		return nil, err
	}
	applets, err := exec.Command(busybox, "--list").Output()
	if err != nil {
		return nil, err
	}
	headers := []tar.Header{
		{Name: "tmp/", Typeflag: tar.TypeDir, Mode: 0o1777},
		{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o755},
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			headers = append(headers, tar.Header{Name: "bin/" + applet, Typeflag: tar.TypeSymlink, Linkname: "busybox", Mode: 0o777})
		}
	}
	headers = append(headers, tar.Header{Name: "bin/busybox", Mode: 0o755, Size: int64(len(program))})

	var files bytes.Buffer
	archive := tar.NewWriter(&files)
	for _, header := range headers {
		if err := archive.WriteHeader(&header); err != nil {
			return nil, err
		}
	}
	if _, err := archive.Write(program); err != nil {
		return nil, err
	}
	err = archive.Close()
	return files.Bytes(), err
}
