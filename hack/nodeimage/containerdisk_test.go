package main

import (
	"archive/tar"
	"io"
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func TestTheDiskIsWhereAndWhoseKubeVirtExpects(t *testing.T) {
	disk := filepath.Join(t.TempDir(), "disk")
	if err := os.WriteFile(disk, []byte("sectors"), 0o600); err != nil {
		t.Fatal(err)
	}
	image, err := containerDisk(disk)
	if err == nil {
		err = tarball.WriteToFile(disk+".tar", name.MustParseReference("example.com/node:v1"), image)
	}
	if err == nil {
		image, err = tarball.ImageFromPath(disk+".tar", nil)
	}
	if err == nil {
		err = validate.Image(image)
	}
	if err != nil {
		t.Fatal(err)
	}
	files := mutate.Extract(image)
	defer files.Close()
	for archive := tar.NewReader(files); ; {
		header, err := archive.Next()
		if err != nil {
			t.Fatalf("the image holds no file: %v", err)
		}
		if header.Typeflag != tar.TypeReg {
			continue
		}
		if content, err := io.ReadAll(archive); err != nil || string(content) != "sectors" || path.Dir(header.Name) != "disk" || header.Uid != 107 {
			t.Errorf("got %q (%v) in %+v", content, err, header)
		}
		return
	}
}
