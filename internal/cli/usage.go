package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/skerry-dev/skerry/internal/host/accounting"
)

type usageCommand struct {
	hostFlags
	allNamespacesFlag

	From   string `placeholder:"DATE" help:"The first day, in UTC, such as 2027-01-01. The default is the first of the last day's month."`
	To     string `placeholder:"DATE" help:"The last day. The default is today."`
	Output string `short:"o" enum:"text,csv,json" default:"text" help:"text, csv or json."`
}

// A usageRow is one element of `skerry usage -o json`.
type usageRow struct {
	Namespace        string  `json:"namespace"`
	Cluster          string  `json:"cluster"`
	Model            string  `json:"model"`
	NodeHours        float64 `json:"nodeHours"`
	GPUHours         float64 `json:"gpuHours"`
	OwnGPUHours      float64 `json:"ownGPUHours"`
	BorrowedGPUHours float64 `json:"borrowedGPUHours"`
}

func (c *usageCommand) Run(ctx context.Context, streams *Streams) error {
	now := time.Now().UTC()
	from, to, err := c.period(now)
	if err != nil {
		return err
	}
	host, err := c.connect()
	if err != nil {
		return err
	}
	namespaces := []string{host.namespace}
	if c.Namespace == "" || c.AllNamespaces {
		if all, err := accounting.Namespaces(ctx, host); err == nil {
			namespaces = all
		} else if c.AllNamespaces || !apierrors.IsForbidden(err) {
			return err
		}
	}
	if now.Sub(from) > accounting.Retention {
		streams.Notef("warning: usage is kept for %.0f days, so the start of the period is missing", accounting.Retention.Hours()/24)
	}

	rows := []usageRow{}
	for _, namespace := range namespaces {
		record, err := accounting.Read(ctx, host, namespace)
		if err != nil {
			return err
		}
		record.Advance(now)
		for _, series := range record.Series {
			if sum := series.Between(from, to); sum != (accounting.Amounts{}) {
				rows = append(rows, usageRow{namespace, series.Cluster, series.Model, hours(sum.Nodes), hours(sum.Own + sum.Borrowed), hours(sum.Own), hours(sum.Borrowed)})
			}
		}
	}
	return writeUsage(streams.Out, c.Output, rows)
}

func (c *usageCommand) period(now time.Time) (from, to time.Time, err error) {
	const hint = "write a date such as 2027-01-31"
	if to, err = time.Parse(time.DateOnly, cmp.Or(c.To, now.Format(time.DateOnly))); err != nil {
		return from, to, fmt.Errorf("--to is %q: %s", c.To, hint)
	}
	if from, err = time.Parse(time.DateOnly, cmp.Or(c.From, to.Format("2006-01")+"-01")); err != nil {
		return from, to, fmt.Errorf("--from is %q: %s", c.From, hint)
	}
	if to.Before(from) {
		return from, to, fmt.Errorf("--from is after --to, which is %s: give an earlier one", to.Format(time.DateOnly))
	}
	return from, to, nil
}

// hours keeps four decimals, which is less than a second.
func hours(seconds float64) float64 { return math.Round(seconds/3600*1e4) / 1e4 }

func writeUsage(out io.Writer, format string, rows []usageRow) error {
	if format == "json" {
		return writeJSON(out, rows)
	}
	cells, decimals, noModel := [][]string{{"namespace", "cluster", "model", "node_hours", "gpu_hours", "own_gpu_hours", "borrowed_gpu_hours"}}, -1, ""
	if format == "text" {
		cells, decimals, noModel = [][]string{{"NAMESPACE", "CLUSTER", "MODEL", "NODE HOURS", "GPU HOURS", "OWN", "BORROWED"}}, 2, "none"
	}
	for _, r := range rows {
		line := []string{cell(r.Namespace), cell(r.Cluster), cell(cmp.Or(r.Model, noModel))}
		for _, number := range []float64{r.NodeHours, r.GPUHours, r.OwnGPUHours, r.BorrowedGPUHours} {
			line = append(line, strconv.FormatFloat(number, 'f', decimals, 64))
		}
		cells = append(cells, line)
	}
	if format == "csv" {
		return csv.NewWriter(out).WriteAll(cells)
	}
	return writeTable(out, cells)
}

// cell keeps a name from being taken for a spreadsheet's formula.
func cell(text string) string {
	if text = printable(text); strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
