package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/skerry-dev/skerry/internal/ops"
)

// outputFlags are those of a command that reads.
type outputFlags struct {
	Output string `short:"o" enum:"text,json" default:"text" help:"text or json."`
}

func (f outputFlags) wantsJSON() bool { return f.Output == "json" }

func writeJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// writeTable aligns rows, the first of which is the heading.
func writeTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, cells := range rows {
		for i := range cells {
			cells[i] = printable(cells[i])
		}
		if _, err := fmt.Fprintln(table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// allNamespacesFlag is kubectl's.
type allNamespacesFlag struct {
	AllNamespaces bool `short:"A" help:"Those of every namespace."`
}

func printable(text string) string { return ops.Printable(text) }
