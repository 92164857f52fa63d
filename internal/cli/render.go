package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

type renderCommand struct {
	File        string `arg:"" help:"The manifests, or - for standard input."`
	Catalog     string `placeholder:"FILE" help:"The host's Catalog. Without it, the built-in defaults hold."`
	Namespace   string `short:"n" default:"default" help:"The namespace of manifests that name none."`
	HostObjects bool   `help:"Print instead what the managed resources become on the host."`
	Output      string `short:"o" enum:"yaml,json" default:"yaml" help:"yaml, or json: a list."`
	Values      string `placeholder:"DIR" help:"Also write each Helm release's final values to DIR/<chart>.yaml."`
}

// Validate is called by the parser, whose errors are wrong usage.
func (c *renderCommand) Validate() error {
	if c.File == safeyaml.Stdin && c.Catalog == safeyaml.Stdin {
		return errors.New("FILE and --catalog cannot both be standard input")
	}
	return nil
}

func (c *renderCommand) Run(ctx context.Context, streams *Streams) (err error) {
	var host render.Host
	if c.Catalog != "" {
		if host.Catalog, err = render.ReadCatalog(ctx, c.Catalog, streams.In); err != nil {
			return err
		}
	}
	resources, err := c.compose(ctx, host, streams)
	if err != nil {
		return err
	}
	if c.Values != "" {
		if err := c.writeValues(resources, streams); err != nil {
			return err
		}
	}
	if c.HostObjects {
		if resources, err = render.HostObjects(resources, host); err != nil {
			return err
		}
	}
	if c.Output == "json" {
		return writeJSON(streams.Out, append([]*unstructured.Unstructured{}, resources...))
	}
	return safeyaml.Write(streams.Out, resources...)
}

// compose reports every refusal of the file at once.
func (c *renderCommand) compose(ctx context.Context, host render.Host, streams *Streams) ([]*unstructured.Unstructured, error) {
	objects, refusals := render.Read(ctx, c.File, streams.In, c.Namespace, streams.Notef)
	var resources []*unstructured.Unstructured
	for _, object := range objects {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		result, err := render.Compose(ctx, object.Unstructured, host)
		if err != nil {
			refusals = errors.Join(refusals, fmt.Errorf("%s: %w", object.Position, err))
		}
		for _, warning := range result.Warnings {
			streams.Notef("%s: warning: %s", object.Position, warning)
		}
		resources = append(resources, result.Resources...)
	}
	return resources, refusals
}

func (c *renderCommand) writeValues(resources []*unstructured.Unstructured, streams *Streams) error {
	releases, err := render.Releases(resources)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Values, 0o755); err != nil {
		return fmt.Errorf("cannot make the folder for --values: %w", err)
	}
	for _, release := range releases {
		var text bytes.Buffer
		for _, placeholder := range release.Placeholders {
			fmt.Fprintf(&text, "# Only a host knows all: %s.\n", printable(placeholder))
		}
		data, err := yaml.Marshal(release.Values)
		if err != nil {
			return fmt.Errorf("cannot encode %s: %w", release.File, err)
		}
		file := filepath.Join(c.Values, release.File)
		if err := os.WriteFile(file, append(text.Bytes(), data...), 0o644); err != nil {
			return fmt.Errorf("cannot write values: %w", err)
		}
		streams.Notef("wrote %s", file)
	}
	return nil
}
