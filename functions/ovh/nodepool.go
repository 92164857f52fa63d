package ovh

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/names"
)

// nodePools returns a group's pool. OVHcloud cannot change a pool's flavour, so
// another size is another pool, and the old one stays until that is ready.
func (h *hosted) nodePools(name string) ([]compose.Child, error) {
	group := h.spec.NodeGroups[name]
	id := name + "/" + size(group.InstanceType, models(group))
	key := cluster.KeyNodePool + id

	flavor, err := h.flavor(group, h.composed(key, "flavorName"))
	if err != nil {
		return nil, fmt.Errorf("spec.nodeGroups.%s.%w", name, err)
	}
	poolName := h.Owner.NodePool(id)
	spec := managed[nodePool]{ForProvider: nodePool{
		Project: h.site.Project, Cluster: reference{h.Owner.ControlPlane()}, Name: poolName, Flavor: flavor,
		Min: group.MinReplicas, Max: group.MaxReplicas, Autoscale: group.MinReplicas < group.MaxReplicas,
		ScaleDownAfter: int64(cmp.Or(group.ScaleDownAfter, h.Catalog.Nodes.ScaleDownAfter).Seconds()),
		Template:       []template{nodeTemplate(name, group)},
	}}
	if spec.ForProvider.Autoscale {
		spec.InitProvider = &poolStart{Desired: group.MinReplicas}
	} else {
		spec.ForProvider.Desired = &group.MinReplicas
	}

	pool := h.NewChild(key, nodePoolKind, poolName, spec)
	pool.Labels[names.LabelNodeGroup] = name
	pools := []compose.Child{pool}
	if progress, _, _ := h.poolProgress(pool, group); !progress.Ready {
		for _, old := range h.Existing() {
			if old.Key != key && old.Labels[names.LabelNodeGroup] == name {
				pools = append(pools, old)
			}
		}
	}
	return pools, nil
}

// flavor keeps the one that a pool has, so that a change of the Catalog replaces no node.
func (h *hosted) flavor(group infra.NodeGroup, current string) (string, error) {
	want := size(group.InstanceType, models(group))
	var choices []string
	for _, name := range slices.Sorted(maps.Keys(h.site.Flavors)) {
		flavor := h.site.Flavors[name]
		for _, instanceType := range flavor.InstanceTypes {
			choice := size(instanceType, flavor.GPUs)
			if choices = append(choices, choice); choice == want {
				current = cmp.Or(current, name)
			}
		}
	}
	if current == "" {
		slices.Sort(choices)
		return "", fmt.Errorf("instanceType and gpus: the Catalog has no OVHcloud flavour for %s: choose one of %s", want, strings.Join(slices.Compact(choices), ", "))
	}
	if flavor, offered := h.site.Flavors[current]; offered && group.EphemeralStorage.Cmp(flavor.Disk) > 0 {
		return "", fmt.Errorf("ephemeralStorage: the flavour %s has a disk of %s: ask for no more, or choose a larger instanceType", current, &flavor.Disk)
	}
	return current, nil
}

func size(instanceType string, gpus []string) string {
	return strings.Join(append([]string{instanceType}, slices.Sorted(slices.Values(gpus))...), "+")
}

func models(group infra.NodeGroup) []string {
	var all []string
	for _, gpu := range group.GPUs {
		all = append(all, gpu.Name)
	}
	return all
}

func nodeTemplate(name string, group infra.NodeGroup) template {
	labels := map[string]string{}
	maps.Copy(labels, group.Labels)
	labels[names.LabelNodeGroup] = name
	for _, role := range group.Roles {
		labels[names.RolePrefix+string(role)] = ""
	}
	taints := []taint{}
	for _, t := range group.Taints {
		taints = append(taints, taint{Key: t.Key, Value: t.Value, Effect: string(t.Effect)})
	}
	return template{
		Metadata: []templateMetadata{{Annotations: map[string]string{}, Finalizers: []string{}, Labels: labels}},
		Spec:     []templateSpec{{Taints: taints}},
	}
}
