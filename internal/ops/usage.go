package ops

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

	"github.com/skerry-dev/skerry/internal/host/accounting"
)

// A UsageRow is one element of `skerry usage -o json`.
type UsageRow struct {
	Namespace        string  `json:"namespace"`
	Cluster          string  `json:"cluster"`
	Model            string  `json:"model"`
	NodeHours        float64 `json:"nodeHours"`
	GPUHours         float64 `json:"gpuHours"`
	OwnGPUHours      float64 `json:"ownGPUHours"`
	BorrowedGPUHours float64 `json:"borrowedGPUHours"`
}

// A Period is the days from one date to another, both included.
type Period struct{ From, To time.Time }

// ParsePeriod reads two dates, which default to this month so far. Errors call them by the given names.
func ParsePeriod(fromName, from, toName, to string, now time.Time) (p Period, err error) {
	const hint = "write a date such as 2027-01-31"
	if p.To, err = time.Parse(time.DateOnly, cmp.Or(to, now.Format(time.DateOnly))); err != nil {
		return p, fmt.Errorf("%s is %q: %s", toName, to, hint)
	}
	if p.From, err = time.Parse(time.DateOnly, cmp.Or(from, p.To.Format("2006-01")+"-01")); err != nil {
		return p, fmt.Errorf("%s is %q: %s", fromName, from, hint)
	}
	if p.To.Before(p.From) {
		return p, fmt.Errorf("%s is after %s, which is %s: give an earlier one", fromName, toName, p.To.Format(time.DateOnly))
	}
	return p, nil
}

// An Account is what one cluster has used of one model.
type Account struct {
	Namespace string
	accounting.Series
}

// Accounts returns those of the namespaces, counted up to now.
func (c *Connection) Accounts(ctx context.Context, namespaces []string, now time.Time) ([]Account, error) {
	var accounts []Account
	for _, namespace := range namespaces {
		record, err := accounting.Read(ctx, c, namespace)
		if err != nil {
			return nil, err
		}
		record.Advance(now)
		for _, series := range record.Series {
			accounts = append(accounts, Account{namespace, series})
		}
	}
	return accounts, nil
}

// Sum has a row for each account that used anything in the period.
func (p Period) Sum(accounts []Account) []UsageRow {
	rows := []UsageRow{}
	for _, a := range accounts {
		if sum := a.Between(p.From, p.To); sum != (accounting.Amounts{}) {
			rows = append(rows, UsageRow{a.Namespace, a.Cluster, a.Model, hours(sum.Nodes), hours(sum.Own + sum.Borrowed), hours(sum.Own), hours(sum.Borrowed)})
		}
	}
	return rows
}

// Cells returns the row as text. With -1 decimals, nothing is rounded.
func (r UsageRow) Cells(decimals int) []string {
	cells := []string{cell(r.Namespace), cell(r.Cluster), cell(r.Model)}
	for _, number := range []float64{r.NodeHours, r.GPUHours, r.OwnGPUHours, r.BorrowedGPUHours} {
		cells = append(cells, strconv.FormatFloat(number, 'f', decimals, 64))
	}
	return cells
}

// WriteUsageCSV writes a heading and the rows.
func WriteUsageCSV(out io.Writer, rows []UsageRow) error {
	cells := [][]string{{"namespace", "cluster", "model", "node_hours", "gpu_hours", "own_gpu_hours", "borrowed_gpu_hours"}}
	for _, r := range rows {
		cells = append(cells, r.Cells(-1))
	}
	return csv.NewWriter(out).WriteAll(cells)
}

// hours keeps four decimals, which is less than a second.
func hours(seconds float64) float64 { return math.Round(seconds/3600*1e4) / 1e4 }

// cell keeps a name from being taken for a spreadsheet's formula.
func cell(text string) string {
	if text = Printable(text); strings.IndexAny(text, "=+-@") == 0 {
		return "'" + text
	}
	return text
}
