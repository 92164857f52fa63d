package ovh

import (
	"cmp"
	"errors"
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
	id := poolID(name, group)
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
	}}
	if err := h.leaveSizeToAutoscaler(key, &spec); err != nil {
		return nil, err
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

func poolID(name string, group infra.NodeGroup) string {
	return name + "/" + size(group.InstanceType, models(group))
}

// leaveSizeToAutoscaler sets desiredNodes only where the pool's bounds demand a size.
func (h *hosted) leaveSizeToAutoscaler(key string, spec *managed[nodePool]) error {
	var nodes poolObservation
	pool, observed := &spec.ForProvider, h.Observed(key)
	if err := errors.Join(observed.Decode(&nodes, "status", "atProvider"), observed.Decode(&spec.Policies, "spec", "managementPolicies")); err != nil {
		return err
	}
	// Late initialisation would copy the size of the moment into the spec, and the
	// provider would return to it for good. The rest of an admin's policy stays.
	if spec.Policies == nil || slices.Contains(spec.Policies, "*") {
		spec.Policies = []string{"Observe", "Create", "Update", "Delete"}
	}
	spec.Policies = slices.DeleteFunc(spec.Policies, func(policy string) bool { return policy == "LateInitialize" })

	if !pool.Autoscale {
		pool.Desired = &pool.Min
		return nil
	}
	spec.InitProvider = &poolStart{Desired: pool.Min}
	// An update sends the present size along with the new bounds, which must admit it.
	if within := min(max(nodes.Desired, pool.Min), pool.Max); within != nodes.Desired && observed.Text("status", "atProvider", "id") != "" {
		pool.Desired = &within
	}
	return nil
}

// ingressPools names the pools whose groups have the role, those on their way out too.
func (h *hosted) ingressPools(children []compose.Child) (pools []string) {
	for _, child := range children {
		if child.Kind == nodePoolKind && slices.Contains(h.spec.NodeGroups[child.Labels[names.LabelNodeGroup]].Roles, infra.RoleIngress) {
			pools = append(pools, child.Name)
		}
	}
	return pools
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
