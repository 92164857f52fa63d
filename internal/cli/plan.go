package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

type planCommand struct {
	ops.HostFlags

	File   string `arg:"" help:"The manifests or a Catalog, or - for standard input."`
	Output string `short:"o" enum:"text,json" default:"text" help:"text, or json: a list with one plan for each manifest."`
}

func (c *planCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	all, err := safeyaml.ReadObjects(c.File, streams.In)
	if err != nil {
		return err
	}
	plans, others := []plan.Plan{}, slices.DeleteFunc(slices.Clone(all), render.IsCatalog)
	if len(others) < len(all) {
		made, err := host.PlanCatalog(ctx, c.File, all)
		if err != nil {
			return err
		}
		plans = append(plans, made)
	}
	var objects []safeyaml.Object
	var refusals error
	if len(others) > 0 || len(all) == 0 {
		objects, refusals = render.Composites(ctx, c.File, others, host.Namespace, streams.Notef)
	}
	for _, object := range objects {
		made, err := host.Plan(ctx, object.Unstructured, others)
		if err != nil {
			refusals = errors.Join(refusals, fmt.Errorf("%s: %w", object.Position, err))
		}
		plans = append(plans, made)
	}
	if refusals != nil {
		return refusals
	}

	if c.Output == "json" {
		return writeJSON(streams.Out, plans)
	}
	for i, made := range plans {
		lines := made.Lines()
		if i > 0 {
			lines = append([]string{""}, lines...)
		}
		for _, line := range lines {
			if _, err := fmt.Fprintln(streams.Out, printable(line)); err != nil {
				return err
			}
		}
	}
	return nil
}
