package cluster

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// warnings are those about the spec as a whole.
func (c *cluster) warnings(controlPlane infra.ControlPlaneParameters) []infra.Warning {
	all := WorkerWarnings(c.spec.NodeGroups)
	warn := func(when bool, reason, format string, args ...any) {
		if when {
			all = append(all, infra.Warnf(reason, format, args...))
		}
	}
	minor, deprecated, small := c.minor(), c.Catalog.DeprecationWarning(c.minor()), c.podRangeWarning(controlPlane.Network.PodCIDR)
	from := c.spec.RestoreFrom
	warn(deprecated != "", "VersionDeprecated", "%s", deprecated)
	warn(c.spec.Version != "" && c.spec.Version < minor, "VersionUpgraded",
		"Kubernetes %s has expired, so the cluster is upgraded to %s: set spec.version to that", c.spec.Version, minor)
	warn(from != nil && (controlPlane.RestoreFrom == nil || *from != *controlPlane.RestoreFrom), "NoEffect",
		"spec.restoreFrom is read only at creation: to restore this cluster, create a ClusterRestore")
	warn(c.spec.Placement != nil && c.hostName == "", "NoEffect",
		"spec.placement is read only at creation: to move this cluster, restore a backup of it on the other host")
	warn(small != "", "PodRangeTooSmall", "%s", small)

	const withdrawn = "the Catalog has withdrawn %s, which keeps working here but cannot be chosen again"
	warn(c.Catalog.Versions[minor].Disabled, "Withdrawn", withdrawn, "Kubernetes "+minor)
	for _, name := range slices.Sorted(maps.Keys(c.spec.NodeGroups)) {
		size := c.spec.NodeGroups[name].InstanceType
		warn(c.Catalog.InstanceTypes[size].Disabled, "Withdrawn", "node group %s: "+withdrawn, name, size)
	}
	for _, model := range c.gpuModels() {
		warn(c.Catalog.GPUs[model].Disabled, "Withdrawn", withdrawn, model)
	}
	return all
}

// WorkerWarnings warns of a cluster that can never run an ordinary pod, on any backend.
func WorkerWarnings(groups map[string]infra.NodeGroup) []infra.Warning {
	repels := func(t infra.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	mayHaveNodes := false
	for _, group := range groups {
		if group.MaxReplicas > 0 && !slices.ContainsFunc(group.Taints, repels) {
			return nil
		}
		mayHaveNodes = mayHaveNodes || group.MaxReplicas > 0
	}
	if mayHaveNodes {
		return []infra.Warning{infra.Warnf("AllNodesTainted",
			"every node is tainted, so no pod runs unless it tolerates that, not even an addon's: add a group without taints to spec.nodeGroups")}
	}
	return []infra.Warning{infra.Warnf("NoNodes", "the cluster can have no node, so it can never run a pod: give spec.nodeGroups a group whose maxReplicas is above 0")}
}
