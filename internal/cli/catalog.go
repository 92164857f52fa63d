package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/ops/plan"
)

type catalogCommand struct {
	ops.HostFlags
	outputFlags
}

func (c *catalogCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	m, err := host.Menu(ctx)
	if err != nil {
		return err
	}
	if c.wantsJSON() {
		return writeJSON(streams.Out, m)
	}
	return writeMenu(streams.Out, m)
}

func writeMenu(out io.Writer, m ops.Menu) error {
	versions, sizes := [][]string{{"VERSION", "PATCH", "END OF LIFE", "NOTE"}}, [][]string{{"INSTANCE TYPE", "CPU", "MEMORY"}}
	gpus, hosts := [][]string{{"GPU MODEL", "GUARANTEED", "CAP"}}, [][]string{{"HOST", "REACHABLE", "LABELS", "FREE"}}
	for _, v := range m.Versions {
		var notes []string
		if v.Default {
			notes = append(notes, "default")
		}
		if v.Deprecated {
			notes = append(notes, "deprecated")
		}
		versions = append(versions, []string{v.Name, v.Patch, cmp.Or(v.Expires, "none"), strings.Join(notes, ", ")})
	}
	for _, s := range m.InstanceTypes {
		sizes = append(sizes, []string{s.Name, s.CPU.String(), s.Memory.String()})
	}
	for _, g := range m.GPUs {
		limit := "none"
		if g.Cap != nil {
			limit = fmt.Sprint(*g.Cap)
		}
		gpus = append(gpus, []string{g.Name, fmt.Sprint(g.Guarantee), limit})
	}
	for _, h := range m.Hosts {
		hosts = append(hosts, []string{h.Name, strconv.FormatBool(h.Reachable), labels.Set(h.Labels).String(), plan.Amounts(h.Free)})
	}
	err := writeTable(out, versions)
	for _, table := range [][][]string{sizes, gpus, hosts} {
		if len(table) > 1 {
			err = errors.Join(err, writeTable(out, append([][]string{nil}, table...)))
		}
	}
	return err
}
