package cli

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/ops"
)

type gpusCommand struct {
	ops.HostFlags
	outputFlags
	Host     string `help:"Show only the host of this ClusterProviderConfig."`
	Discover bool   `help:"Count every model of the Catalog, by permitting each in KubeVirt for a moment."`
}

// A gpuRow is one element of `skerry gpus -o json`.
type gpuRow struct {
	Host string `json:"host,omitempty"`
	gpu.Summary
}

func (c *gpusCommand) Run(ctx context.Context, streams *Streams) error {
	home, err := c.Connect()
	if err != nil {
		return err
	}
	rows := []gpuRow{}
	err = home.EachHost(ctx, c.Host, func(ctx context.Context, name string, host *ops.Connection) error {
		report, err := c.count(ctx, name, host, streams)
		if err != nil {
			return err
		}
		for _, row := range report {
			rows = append(rows, gpuRow{name, row.Summary()})
		}
		if !c.wantsJSON() {
			err = writeGPUs(streams, name, report)
		}
		for _, advice := range append(report.Unoffered(), report.Overpromised()...) {
			streams.Notef("warning: %s", joinFilled(": ", name, advice))
		}
		return err
	})
	if c.wantsJSON() {
		err = errors.Join(err, writeJSON(streams.Out, rows))
	}
	return err
}

func (c *gpusCommand) count(ctx context.Context, name string, host *ops.Connection, streams *Streams) (gpu.Report, error) {
	report, err := gpu.HostReport(ctx, host)
	if c.Discover {
		report, err = discover(ctx, host, name)
	} else if apierrors.IsForbidden(err) {
		streams.Notef("You may not read the whole host, so this shows the models and the share of namespace %s.", host.Namespace)
		report, err = gpu.TeamReport(ctx, host, host.Namespace)
	}
	if c.Namespace != "" {
		report.KeepTeam(c.Namespace)
	}
	return report, err
}

func writeGPUs(streams *Streams, host string, report gpu.Report) error {
	if host != "" {
		_, _ = fmt.Fprintf(streams.Out, "\nHost %s:\n", host)
	}
	if len(report) == 0 {
		streams.Notef("No GPU has been counted yet: KubeVirt counts a model only once a node group lists it under gpus. " +
			"To count them all now, an admin can run \"skerry gpus --discover\".")
		return nil
	}
	return report.Write(streams.Out)
}
