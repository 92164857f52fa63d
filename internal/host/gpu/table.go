package gpu

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// A Summary is one model's row, as people and programs read it.
type Summary struct {
	Model      string `json:"model"`
	Total      int64  `json:"total"`
	Used       int64  `json:"used"`
	Free       int64  `json:"free"`
	Queued     int64  `json:"queued"`
	Guaranteed int64  `json:"guaranteed"`

	Teams []TeamSummary `json:"teams,omitempty"`
	Line  []Waiter      `json:"line,omitempty"`
}

// A TeamSummary is one namespace's share of a model.
type TeamSummary struct {
	Namespace  string `json:"namespace"`
	Used       int64  `json:"used"`
	Queued     int64  `json:"queued"`
	Cap        *int32 `json:"cap,omitempty"`
	Guaranteed int64  `json:"guaranteed"`
	Borrowed   int64  `json:"borrowed"`
	Idle       int64  `json:"idle"`
}

// Summary works out what each team that uses, waits for or is guaranteed any has borrowed.
func (r Row) Summary() Summary {
	s := Summary{Model: r.Model, Total: r.Total, Used: r.Used, Free: r.Free, Queued: r.Queued, Guaranteed: r.guaranteed(), Line: r.Line}
	for _, namespace := range slices.Sorted(maps.Keys(r.Teams)) {
		share := r.Teams[namespace]
		team := TeamSummary{Namespace: namespace, Used: share.Used, Queued: share.Queued, Idle: share.Idle, Guaranteed: int64(r.Device.Guarantees[namespace]) + share.Reserved}
		if limit, capped := r.Device.Limit(namespace); capped {
			team.Cap = &limit
		}
		if len(r.Device.Guarantees) > 0 {
			team.Borrowed = max(share.Used-team.Guaranteed, 0)
		}
		s.Teams = append(s.Teams, team)
	}
	return s
}

// Write prints the models, their teams, and the line.
func (r Report) Write(out io.Writer) error {
	var models, teams, line strings.Builder
	for _, row := range r {
		s := row.Summary()
		fmt.Fprintf(&models, "%s\t%d\t%d\t%d\t%d\t%d\n", s.Model, s.Total, s.Used, s.Free, s.Queued, s.Guaranteed)
		for _, t := range s.Teams {
			limit := "none"
			if t.Cap != nil {
				limit = strconv.Itoa(int(*t.Cap))
			}
			fmt.Fprintf(&teams, "%s\t%s\t%d\t%d\t%s\t%d\t%d\t%d\n", s.Model, t.Namespace, t.Used, t.Queued, limit, t.Guaranteed, t.Borrowed, t.Idle)
		}
		for _, w := range row.Line {
			place := "none"
			if w.Position > 0 {
				place = strconv.Itoa(int(w.Position))
			}
			fmt.Fprintf(&line, "%s\t%s\t%s\t%s\t%s\t%s\n", row.Model, place, w.Namespace, w.Group, w.Since.UTC().Format(time.RFC3339), w.Message)
		}
	}
	text := "MODEL\tTOTAL\tUSED\tFREE\tQUEUED\tGUARANTEED\n" + models.String()
	if teams.Len() > 0 {
		text += "\nMODEL\tNAMESPACE\tUSED\tQUEUED\tCAP\tGUARANTEED\tBORROWED\tIDLE\n" + teams.String()
	}
	if line.Len() > 0 {
		text += "\nMODEL\tPLACE\tNAMESPACE\tGROUP\tSINCE\tWHY IT WAITS\n" + line.String()
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	if _, err := io.WriteString(table, text); err != nil {
		return err
	}
	return table.Flush()
}
