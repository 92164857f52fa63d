package ops

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
)

// A Menu is the output of `skerry catalog -o json`.
type Menu struct {
	Versions      []MenuVersion `json:"versions"`
	InstanceTypes []MenuSize    `json:"instanceTypes"`
	GPUs          []MenuGPU     `json:"gpus"`
	Hosts         []MenuHost    `json:"hosts,omitempty"`
}

// A MenuVersion is a minor that is on offer.
type MenuVersion struct {
	Name       string `json:"name"`
	Patch      string `json:"patch"`
	Default    bool   `json:"default,omitempty"`
	Deprecated bool   `json:"deprecated,omitempty"`
	Expires    string `json:"expires,omitempty"`
}

// A MenuSize is an instance type.
type MenuSize struct {
	Name string `json:"name"`
	infra.Size
}

// A MenuGPU has the namespace's guarantee, and its cap if it has one.
type MenuGPU struct {
	Name      string `json:"name"`
	Guarantee int32  `json:"guarantee"`
	Cap       *int32 `json:"cap,omitempty"`
}

// A MenuHost is a host that spec.placement can choose.
type MenuHost struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels"`
	infra.HostCapacityStatus
}

// Menu returns what the namespace may choose from.
func (c *Connection) Menu(ctx context.Context) (Menu, error) {
	site, err := catalog.Load(ctx, c)
	if err != nil {
		return Menu{}, err
	}
	hosts, err := c.capacities(ctx)
	return menuOf(site, c.Namespace, hosts), err
}

func menuOf(site *catalog.Catalog, namespace string, hosts []infra.HostCapacity) (m Menu) {
	for _, name := range slices.Sorted(maps.Keys(site.Versions)) {
		if v, err := site.Version(name); err == nil {
			m.Versions = append(m.Versions, MenuVersion{name, v.Patch, name == site.DefaultVersion, ptr.Deref(v.Deprecated, false), v.Expires})
		}
	}
	for name := range site.InstanceTypes {
		if size, err := site.Size(name, infra.Resources{}); err == nil {
			m.InstanceTypes = append(m.InstanceTypes, MenuSize{name, size})
		}
	}
	family := func(s MenuSize) string { return strings.SplitN(s.Name, ".", 2)[0] }
	slices.SortFunc(m.InstanceTypes, func(a, b MenuSize) int {
		return cmp.Or(strings.Compare(family(a), family(b)), a.CPU.Cmp(b.CPU), a.Memory.Cmp(b.Memory), strings.Compare(a.Name, b.Name))
	})
	for _, name := range slices.Sorted(maps.Keys(site.GPUs)) {
		if model, err := site.GPU(name); err == nil {
			row := MenuGPU{Name: name, Guarantee: model.Guarantees[namespace]}
			if limit, capped := model.Limit(namespace); capped {
				row.Cap = &limit
			}
			m.GPUs = append(m.GPUs, row)
		}
	}
	for _, h := range hosts {
		m.Hosts = append(m.Hosts, MenuHost{h.Name, h.Labels, h.Status})
	}
	return m
}
