package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/ops/doctor"
)

type doctorCommand struct {
	ops.HostFlags
	outputFlags
	Host string `help:"Check only the host of this ClusterProviderConfig."`
}

func (c *doctorCommand) Run(ctx context.Context, streams *Streams) error {
	home, err := c.Connect()
	if err != nil {
		return err
	}
	if err := ops.Ping(ctx, home.Config); err != nil {
		return err
	}
	findings, failure := home.Examine(ctx, c.Host)
	if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Failed }) {
		failure = errors.Join(failure, errors.New("this host cannot run Skerry yet: fix what failed"))
	}
	if c.wantsJSON() {
		return errors.Join(writeJSON(streams.Out, findings), failure)
	}
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	for _, f := range findings {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\n", f.Level, joinFilled(": ", f.Host, f.Subject), printable(f.Message))
		if f.Remedy != "" {
			_, _ = fmt.Fprintf(table, "\t\t→ %s\n", printable(f.Remedy))
		}
	}
	return errors.Join(table.Flush(), failure)
}
