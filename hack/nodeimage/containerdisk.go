package main

import (
	"archive/tar"
	"io"
	"os"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// qemuUser is who reads the disk in a launcher pod.
const qemuUser = 107

// containerDisk is an image with nothing but the disk, where KubeVirt looks for it.
func containerDisk(disk string) (v1.Image, error) {
	// The disk is too large to hold in memory, so each reader gets a stream.
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() { writer.CloseWithError(writeLayer(writer, disk)) }()
		return reader, nil
	})
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64", RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func writeLayer(w io.Writer, disk string) error {
	file, err := os.Open(disk)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, header := range []tar.Header{
		{Name: "disk/", Typeflag: tar.TypeDir, Mode: 0o555, Uid: qemuUser, Gid: qemuUser},
		{Name: "disk/node.qcow2", Mode: 0o440, Uid: qemuUser, Gid: qemuUser, Size: info.Size()},
	} {
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
	}
	if _, err := io.Copy(archive, file); err != nil {
		return err
	}
	return archive.Close()
}
