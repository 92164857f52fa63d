// Command nodeimage builds a node's disk for one Kubernetes version, and packs
// it as a KubeVirt containerDisk.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/alecthomas/kong"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
)

type command struct {
	Minor    string `arg:"" help:"Kubernetes minor version, such as v1.34."`
	Registry string `required:"" help:"Registry and path that the image is named after."`
	Dist     string `default:"dist" help:"Folder to write to."`
	Push     bool   `help:"Push the image, instead of writing it as an archive."`
	DiskOnly bool   `help:"Stop when the disk is written."`
}

func main() {
	var c command
	cli := kong.Parse(&c)
	cli.FatalIfErrorf(c.run(context.Background()))
}

func (c command) run(ctx context.Context) error {
	store, err := programs.Open(os.Stderr)
	if err != nil {
		return err
	}
	release, err := store.Kubernetes(ctx, c.Minor)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(catalog.NodeImage(c.Registry, release.Version), name.StrictValidation)
	if err != nil {
		return fmt.Errorf("cannot name the image: %w", err)
	}
	if err := os.MkdirAll(c.Dist, 0o750); err != nil {
		return err
	}

	stem := filepath.Join(c.Dist, "node-"+release.Minor())
	build := exec.CommandContext(ctx, filepath.Join(store.Source, "cluster/images/node/build.sh"), release.Dir, stem+".qcow2")
	build.Stdout, build.Stderr = os.Stderr, os.Stderr
	if err := build.Run(); err != nil || c.DiskOnly {
		return err
	}

	image, err := containerDisk(stem + ".qcow2")
	if err != nil {
		return fmt.Errorf("cannot pack the disk: %w", err)
	}
	if c.Push {
		err = remote.Write(tag, image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	} else {
		err = tarball.WriteToFile(stem+".tar", tag, image)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", tag, err)
	}
	digest, err := image.Digest()
	if err != nil {
		return err
	}
	fmt.Printf("%s@%s\n", tag, digest)
	return nil
}
