package cli

import (
	"cmp"
	"context"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/skerry-dev/skerry/internal/host/accounting"
	"github.com/skerry-dev/skerry/internal/ops"
)

type usageCommand struct {
	ops.HostFlags
	allNamespacesFlag

	From   string `placeholder:"DATE" help:"The first day, in UTC, such as 2027-01-01. The default is the first of the last day's month."`
	To     string `placeholder:"DATE" help:"The last day. The default is today."`
	Output string `short:"o" enum:"text,csv,json" default:"text" help:"text, csv or json."`
}

func (c *usageCommand) Run(ctx context.Context, streams *Streams) error {
	now := time.Now().UTC()
	period, err := ops.ParsePeriod("--from", c.From, "--to", c.To, now)
	if err != nil {
		return err
	}
	host, err := c.Connect()
	if err != nil {
		return err
	}
	namespaces := []string{host.Namespace}
	if c.Namespace == "" || c.AllNamespaces {
		if all, err := accounting.Namespaces(ctx, host); err == nil {
			namespaces = all
		} else if c.AllNamespaces || !apierrors.IsForbidden(err) {
			return err
		}
	}
	if now.Sub(period.From) > accounting.Retention {
		streams.Notef("warning: usage is kept for %.0f days, so the start of the period is missing", accounting.Retention.Hours()/24)
	}

	accounts, err := host.Accounts(ctx, namespaces, now)
	if err != nil {
		return err
	}
	return writeUsage(streams.Out, c.Output, period.Sum(accounts))
}

func writeUsage(out io.Writer, format string, rows []ops.UsageRow) error {
	switch format {
	case "json":
		return writeJSON(out, rows)
	case "csv":
		return ops.WriteUsageCSV(out, rows)
	}
	cells := [][]string{{"NAMESPACE", "CLUSTER", "MODEL", "NODE HOURS", "GPU HOURS", "OWN", "BORROWED"}}
	for _, r := range rows {
		r.Model = cmp.Or(r.Model, "none")
		cells = append(cells, r.Cells(2))
	}
	return writeTable(out, cells)
}
