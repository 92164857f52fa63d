package cozystack

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	cozy "github.com/skerry-dev/skerry/apis/cozystack/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// The defaults of Cozystack's chart.
const (
	defaultGroup        = "md0"
	defaultInstanceType = "u1.medium"
	defaultDisk         = "20Gi"
)

func (c *converter) nodeGroups(from *cozy.KubernetesSpec) {
	groups := from.NodeGroups
	if len(groups) == 0 {
		groups = map[string]cozy.NodeGroup{defaultGroup: {NodeGroup: infra.NodeGroup{
			MaxReplicas: 10, Roles: []infra.Role{infra.RoleIngress}, Rollout: infra.Rollout{MaxSurge: new(int32(1)), MaxUnavailable: new(int32(0))},
		}}}
	}
	c.Spec.NodeGroups, c.Tuning = map[string]infra.NodeGroup{}, map[string]infra.NodeTuning{}
	health := c.healthCheck(from)
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		field, written := "nodeGroups."+name, groups[name]
		group := written.NodeGroup
		group.Resources = c.resources(field+".resources", written.Resources)
		group.EphemeralStorage = c.disk(field, written)
		c.instanceType(field, &group)
		if name == defaultGroup && group.Roles == nil && lacksIngressNodes(from) {
			// Up to 1.5, Helm merged the chart's own md0, and so its role, into this one.
			group.Roles = []infra.Role{infra.RoleIngress}
		}
		c.Spec.NodeGroups[name], c.Tuning[name] = group, c.tuning(field, written, health)
	}
}

func lacksIngressNodes(from *cozy.KubernetesSpec) bool {
	for _, group := range from.NodeGroups {
		if slices.Contains(group.Roles, infra.RoleIngress) {
			return false
		}
	}
	return from.Addons.IngressNginx.Enabled
}

// disk reads both names of the size. The schema fills the older one in, so at
// its default it gives way.
func (c *converter) disk(field string, group cozy.NodeGroup) resource.Quantity {
	usual := resource.MustParse(defaultDisk)
	size, older := c.quantity(field+".diskSize", group.DiskSize), c.quantity(field+".ephemeralStorage", group.EphemeralStorage)
	switch {
	case size == nil:
	case size.CmpInt64(1<<20) < 0:
		c.refuse(field+".diskSize", "%s is less than a megabyte: give it a unit, such as Gi", size)
		size = nil
	case older != nil && older.Cmp(usual) != 0 && older.Cmp(*size) != 0:
		c.refuse(field+".ephemeralStorage", "it is the older name of diskSize, which has another value: remove it")
	}
	if group.StorageClass != "" {
		c.note(field+".storageClass", "a node's disk is on its host's own storage, and goes with its VM")
	}
	return *cmp.Or(size, older, &usual)
}
