package cli

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/skerry-dev/skerry/internal/host/gpu"
)

type gpusCommand struct {
	hostFlags

	Discover bool `help:"Count every model of the Catalog, by permitting each in KubeVirt for a moment."`
}

func (c *gpusCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	report, err := gpu.HostReport(ctx, host)
	if c.Discover {
		report, err = host.discover(ctx)
	} else if apierrors.IsForbidden(err) {
		streams.Notef("You may not read the whole host, so this shows the models and the share of namespace %s.", host.namespace)
		report, err = gpu.TeamReport(ctx, host, host.namespace)
	}
	if err != nil {
		return err
	}
	if len(report) == 0 {
		streams.Notef("No GPU has been counted yet: KubeVirt counts a model only once a node group lists it under gpus. " +
			"To count them all now, an admin can run \"skerry gpus --discover\".")
		return nil
	}
	if c.Namespace != "" {
		report.KeepTeam(c.Namespace)
	}
	if err := report.Write(streams.Out); err != nil {
		return fmt.Errorf("cannot write the table: %w", err)
	}
	for _, advice := range append(report.Unoffered(), report.Overpromised()...) {
		streams.Notef("warning: %s", advice)
	}
	return nil
}
