package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/ops/plan"
)

type catalogCommand struct {
	hostFlags
	outputFlags
}

// A menu is the output of `skerry catalog -o json`.
type menu struct {
	Versions      []menuVersion `json:"versions"`
	InstanceTypes []menuSize    `json:"instanceTypes"`
	GPUs          []menuGPU     `json:"gpus"`
	Hosts         []menuHost    `json:"hosts,omitempty"`
}

type menuVersion struct {
	Name       string `json:"name"`
	Patch      string `json:"patch"`
	Default    bool   `json:"default,omitempty"`
	Deprecated bool   `json:"deprecated,omitempty"`
	Expires    string `json:"expires,omitempty"`
}

type menuSize struct {
	Name string `json:"name"`
	infra.Size
}

// A menuGPU has the namespace's guarantee, and its cap if it has one.
type menuGPU struct {
	Name      string `json:"name"`
	Guarantee int32  `json:"guarantee"`
	Cap       *int32 `json:"cap,omitempty"`
}

type menuHost struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	infra.HostCapacityStatus
}

func (c *catalogCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	site, err := catalog.Load(ctx, host)
	if err != nil {
		return err
	}
	hosts, err := host.capacities(ctx)
	if err != nil {
		return err
	}
	m := menuOf(site, host.namespace, hosts)
	if c.wantsJSON() {
		return writeJSON(streams.Out, m)
	}
	return m.write(streams.Out)
}

func menuOf(site *catalog.Catalog, namespace string, hosts []infra.HostCapacity) (m menu) {
	for _, name := range slices.Sorted(maps.Keys(site.Versions)) {
		if v, err := site.Version(name); err == nil {
			m.Versions = append(m.Versions, menuVersion{name, v.Patch, name == site.DefaultVersion, ptr.Deref(v.Deprecated, false), v.Expires})
		}
	}
	for name := range site.InstanceTypes {
		if size, err := site.Size(name, infra.Resources{}); err == nil {
			m.InstanceTypes = append(m.InstanceTypes, menuSize{name, size})
		}
	}
	family := func(s menuSize) string { return strings.SplitN(s.Name, ".", 2)[0] }
	slices.SortFunc(m.InstanceTypes, func(a, b menuSize) int {
		return cmp.Or(strings.Compare(family(a), family(b)), a.CPU.Cmp(b.CPU), a.Memory.Cmp(b.Memory), strings.Compare(a.Name, b.Name))
	})
	for _, name := range slices.Sorted(maps.Keys(site.GPUs)) {
		if model, err := site.GPU(name); err == nil {
			row := menuGPU{Name: name, Guarantee: model.Guarantees[namespace]}
			if limit, capped := model.Limit(namespace); capped {
				row.Cap = &limit
			}
			m.GPUs = append(m.GPUs, row)
		}
	}
	for _, h := range hosts {
		m.Hosts = append(m.Hosts, menuHost{h.Name, h.Labels, h.Status})
	}
	return m
}

func (m menu) write(out io.Writer) error {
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
