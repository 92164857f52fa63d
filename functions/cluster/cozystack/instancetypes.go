package cozystack

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A series is a family of the KubeVirt instance types that Cozystack installs.
type series struct {
	sizes map[string]size
	// lost is what its VMs have there, and not here.
	lost string
	// gpu is the model of which each VM has one.
	gpu string
}

type size struct{ cpus, mebibytes int64 }

const gi = 1024

var (
	universal = map[string]size{
		"nano": {1, 512}, "micro": {1, gi}, "small": {1, 2 * gi}, "medium": {1, 4 * gi}, "2xmedium": {2, 4 * gi},
		"large": {2, 8 * gi}, "xlarge": {4, 16 * gi}, "2xlarge": {8, 32 * gi}, "4xlarge": {16, 64 * gi}, "8xlarge": {32, 128 * gi},
	}

	// allSeries has those that the built-in Catalog lacks, or has only in part.
	allSeries = map[string]series{
		"o1":  {sizes: without(universal, "2xmedium"), lost: "overcommitted memory"},
		"d1":  {sizes: universal, lost: "dedicated CPUs"},
		"rt1": {sizes: without(universal, "nano", "2xmedium"), lost: "dedicated real-time CPUs or huge pages"},
		"gn1": {sizes: without(universal, "nano", "micro", "small", "medium", "2xmedium", "large"), gpu: "nvidia.com/A400"},
		"cx1": {lost: "dedicated CPUs or huge pages", sizes: withGibibytePages(map[string]size{
			"medium": {1, 2 * gi}, "large": {2, 4 * gi}, "xlarge": {4, 8 * gi}, "2xlarge": {8, 16 * gi}, "4xlarge": {16, 32 * gi}, "8xlarge": {32, 64 * gi},
		})},
		"m1": {lost: "huge pages", sizes: withGibibytePages(map[string]size{
			"large": {2, 16 * gi}, "xlarge": {4, 32 * gi}, "2xlarge": {8, 64 * gi}, "4xlarge": {16, 128 * gi}, "8xlarge": {32, 256 * gi},
		})},
		"n1": {lost: "dedicated CPUs or huge pages", sizes: map[string]size{
			"medium": {4, 4 * gi}, "large": {4, 8 * gi}, "xlarge": {8, 16 * gi}, "2xlarge": {16, 32 * gi}, "4xlarge": {32, 64 * gi}, "8xlarge": {64, 128 * gi},
		}},
	}
)

func without(sizes map[string]size, names ...string) map[string]size {
	rest := maps.Clone(sizes)
	maps.DeleteFunc(rest, func(name string, _ size) bool { return slices.Contains(names, name) })
	return rest
}

// withGibibytePages adds each size's twin with larger pages, such as large1gi.
func withGibibytePages(sizes map[string]size) map[string]size {
	all := maps.Clone(sizes)
	for name, s := range sizes {
		all[name+"1gi"] = s
	}
	return all
}

// instanceType makes a type of Cozystack's known to the Catalog. The site's own
// entry of that name holds, also if it is disabled.
func (c *converter) instanceType(field string, group *infra.NodeGroup) {
	name := cmp.Or(group.InstanceType, defaultInstanceType)
	group.InstanceType = name
	if _, listed := c.site.InstanceTypes[name]; listed {
		return
	}
	if group.Resources.CPU != nil && group.Resources.Memory != nil {
		// Cozystack then does not look the type up, so it may be any.
		group.InstanceType = defaultInstanceType
		return
	}
	seriesName, sizeName, _ := strings.Cut(name, ".")
	s := allSeries[seriesName]
	found, known := s.sizes[sizeName]
	if !known {
		return // The Catalog refuses it, and lists the choices.
	}
	cpu, memory := resource.NewQuantity(found.cpus, resource.DecimalSI), resource.NewQuantity(found.mebibytes<<20, resource.BinarySI)
	c.Catalog.InstanceTypes = maps.Clone(c.Catalog.InstanceTypes)
	c.Catalog.InstanceTypes[name] = catalogv1.InstanceType{Resources: infra.Resources{CPU: cpu, Memory: memory}}

	_, hasGPU := c.site.GPUs[s.gpu]
	switch {
	case s.lost != "":
		c.Notes = append(c.Notes, infra.Warnf(reasonNotCarriedOver, "spec.%s.instanceType: %s gives only its size, without %s", field, name, s.lost))
	case len(group.GPUs) > 0:
		c.refuse(field+".instanceType", "%s has a GPU of its own, so it cannot have gpus too: write u1.%s, which has the same size", name, sizeName)
	case !hasGPU:
		c.refuse(field+".instanceType", "%s has the GPU %s, which the Catalog lacks: write u1.%s, which has the same size, and name a model under gpus", name, s.gpu, sizeName)
	default:
		group.GPUs = []infra.GPU{{Name: s.gpu}}
	}
}
