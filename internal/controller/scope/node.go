package scope

import (
	"cmp"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/names"
)

// GroupOf returns the name by which a team knows a pool.
func GroupOf(pool NodePool) string {
	return cmp.Or(pool.Parameters().Group, pool.GetName())
}

// NodeLabels are the labels that Skerry keeps on a pool's Nodes. The
// autoscaler counts on them before there is a Node.
func NodeLabels(pool NodePool) map[string]string {
	spec := pool.Parameters()
	labels := map[string]string{}
	maps.Copy(labels, spec.Labels)
	for _, role := range spec.Roles {
		labels[names.RolePrefix+string(role)] = ""
	}
	labels[names.LabelNodePool] = names.OnHost(pool)
	if spec.Group != "" {
		labels[names.LabelNodeGroup] = spec.Group
	}
	if spec.InstanceType != "" {
		labels[corev1.LabelInstanceTypeStable] = spec.InstanceType
	}
	return labels
}

// NodeTaints are the taints that Skerry keeps on a pool's Nodes.
func NodeTaints(pool NodePool) []corev1.Taint {
	var taints []corev1.Taint
	for _, t := range pool.Parameters().Taints {
		taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	return taints
}
