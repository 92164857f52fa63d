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

// Write prints the models, the teams that use, wait for or are guaranteed any, and the line.
func (r Report) Write(out io.Writer) error {
	var models, teams, line strings.Builder
	for _, row := range r {
		fmt.Fprintf(&models, "%s\t%d\t%d\t%d\t%d\t%d\n", row.Model, row.Total, row.Used, row.Free, row.Queued, row.guaranteed())
		for _, team := range slices.Sorted(maps.Keys(row.Teams)) {
			share, limit := row.Teams[team], "none"
			if n, capped := row.Device.Limit(team); capped {
				limit = strconv.Itoa(int(n))
			}
			guarantee, borrowed := int64(row.Device.Guarantees[team])+share.Reserved, int64(0)
			if len(row.Device.Guarantees) > 0 {
				borrowed = max(share.Used-guarantee, 0)
			}
			fmt.Fprintf(&teams, "%s\t%s\t%d\t%d\t%s\t%d\t%d\t%d\n", row.Model, team, share.Used, share.Queued, limit, guarantee, borrowed, share.Idle)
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
