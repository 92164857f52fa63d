package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/skerry-dev/skerry/internal/host/accounting"
	"github.com/skerry-dev/skerry/internal/ops"
)

// defaultDays is the period that a page shows unless it is told another.
const defaultDays = 30

type usagePage struct {
	From, To string
	Chart    chart
	Rows     []ops.UsageRow
	Total    ops.UsageRow
}

func (v *visit) usage() (accounts []ops.Account, period ops.Period, err error) {
	now := time.Now().UTC()
	from := v.FormValue("from")
	if from == "" && v.FormValue("to") == "" {
		from = now.AddDate(0, 0, 1-defaultDays).Format(time.DateOnly)
	}
	if period, err = ops.ParsePeriod("the first day", from, "the last day", v.FormValue("to"), now); err != nil {
		return nil, period, badPeriod{err}
	}
	if period.To.Sub(period.From) > accounting.Retention {
		return nil, period, badPeriod{fmt.Errorf("usage is kept for %.0f days: choose a shorter period", accounting.Retention.Hours()/24)}
	}
	namespaces := []string{v.Team}
	if v.Admin {
		if namespaces, err = accounting.Namespaces(v.Context(), v.host); err != nil {
			return nil, period, err
		}
	}
	accounts, err = v.host.Accounts(v.Context(), namespaces, now)
	return accounts, period, err
}

type badPeriod struct{ error }

func showUsage(v *visit) (*page, error) {
	if v.teamless() {
		return askForTeam(), nil
	}
	u := &usagePage{From: v.FormValue("from"), To: v.FormValue("to")}
	p := &page{template: "usage", Title: "Usage", Section: "usage", Data: u}
	accounts, period, err := v.usage()
	if bad, is := errors.AsType[badPeriod](err); is {
		p.Problem, p.status = bad.Error(), http.StatusBadRequest
		return p, nil
	} else if kerrors.IsForbidden(err) {
		return notice(http.StatusForbidden, "You may not read this usage", "An admin grants that by listing your team under teams in Skerry's chart.", err), nil
	} else if err != nil {
		return nil, err
	}
	u.From, u.To, u.Rows, p.Live = period.From.Format(time.DateOnly), period.To.Format(time.DateOnly), period.Sum(accounts), true
	slices.SortStableFunc(u.Rows, func(a, b ops.UsageRow) int { return cmp.Compare(b.GPUHours, a.GPUHours) })
	for _, row := range u.Rows {
		u.Total.NodeHours += row.NodeHours
		u.Total.GPUHours += row.GPUHours
		u.Total.OwnGPUHours += row.OwnGPUHours
		u.Total.BorrowedGPUHours += row.BorrowedGPUHours
	}
	u.Chart = chartOf(accounts, period, func(a ops.Account) string {
		if v.Admin {
			return a.Namespace
		}
		return a.Cluster
	})
	return p, nil
}

func downloadUsage(v *visit) (*page, error) {
	if v.teamless() {
		return askForTeam(), nil
	}
	accounts, period, err := v.usage()
	if err != nil {
		return showUsage(v) // It says what is wrong.
	}
	var csv bytes.Buffer
	err = ops.WriteUsageCSV(&csv, period.Sum(accounts))
	name := fmt.Sprintf("usage-%s-%s.csv", period.From.Format(time.DateOnly), period.To.Format(time.DateOnly))
	return &page{download: &download{name, "text/csv; charset=utf-8", csv.Bytes()}}, err
}
