// Command package builds the Crossplane packages from programs that are already
// compiled, and saves or pushes them. `make package` and `make publish` run it.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/alecthomas/kong"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/skerry-dev/skerry/internal/dev/xpkg"
)

type command struct {
	Registry string   `help:"Where the packages will be, such as ghcr.io/example." required:""`
	Version  string   `help:"Their semantic version."                              required:""`
	Dist     string   `help:"Holds the programs, in linux_ARCH/, and gets the .xpkg files." required:""`
	CARoots  string   `help:"PEM bundle for the images. Defaults to this machine's." name:"ca-roots"`
	Push     bool     `help:"Push with Docker's saved credentials, instead of saving."`
	Console  bool     `help:"Also make the console's image, from the program skerry."`
	Archs    []string `arg:"" help:"Architectures."`
}

func main() {
	ctx := kong.Parse(&command{})
	ctx.FatalIfErrorf(ctx.Run())
}

func (c *command) Run() error {
	packages, err := xpkg.List(os.DirFS("."))
	if err != nil {
		return err
	}
	release := xpkg.Release{Registry: c.Registry, Version: c.Version}
	for _, p := range packages {
		images, err := c.build(p, release)
		if err != nil {
			return err
		}
		if c.Push {
			err = push(release.Reference(p), images)
		} else {
			err = c.save(p, release, images)
		}
		if err != nil {
			return err
		}
	}
	if c.Console {
		return c.console()
	}
	return nil
}

// console pushes or saves a plain image, which the chart runs as a Deployment.
func (c *command) console() error {
	reference := c.Registry + "/console:" + c.Version
	tag, tagErr := name.NewTag(reference)
	roots, rootsErr := xpkg.CARoots(c.CARoots)
	if err := errors.Join(tagErr, rootsErr); err != nil {
		return err
	}
	var images []v1.Image
	for _, arch := range c.Archs {
		image, err := xpkg.Runtime(filepath.Join(c.Dist, "linux_"+arch, "skerry"), arch, roots)
		if err == nil && !c.Push {
			err = tarball.WriteToFile(filepath.Join(c.Dist, "console-"+c.Version+"-"+arch+".tar"), tag, image)
		}
		if err != nil {
			return err
		}
		images = append(images, image)
	}
	if c.Push {
		return push(reference, images)
	}
	return nil
}

// build returns an image for each architecture, or just one for a package that
// has no program.
func (c *command) build(p xpkg.Package, release xpkg.Release) ([]v1.Image, error) {
	if !p.HasProgram() {
		image, err := xpkg.Build(os.DirFS("."), p, release, nil)
		return []v1.Image{image}, err
	}
	roots, err := xpkg.CARoots(c.CARoots)
	if err != nil {
		return nil, err
	}
	var images []v1.Image
	for _, arch := range c.Archs {
		base, err := xpkg.Runtime(filepath.Join(c.Dist, "linux_"+arch, p.Folder), arch, roots)
		if err != nil {
			return nil, err
		}
		image, err := xpkg.Build(os.DirFS("."), p, release, base)
		if err != nil {
			return nil, err
		}
		images = append(images, image)
	}
	return images, nil
}

func push(reference string, images []v1.Image) error {
	if err := xpkg.Push(reference, images, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	fmt.Println(reference)
	return nil
}

func (c *command) save(p xpkg.Package, release xpkg.Release, images []v1.Image) error {
	tag, err := name.NewTag(release.Reference(p))
	if err != nil {
		return err
	}
	for i, image := range images {
		file := filepath.Join(c.Dist, p.Name+"-"+c.Version)
		if p.HasProgram() {
			file += "-" + c.Archs[i]
		}
		file += ".xpkg"
		if err := tarball.WriteToFile(file, tag, image); err != nil {
			return fmt.Errorf("cannot save %s: %w", file, err)
		}
		fmt.Println(file)
	}
	return nil
}
