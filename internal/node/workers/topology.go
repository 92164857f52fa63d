package workers

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// topologyKeys are the labels that a Node takes from its host, unless its group sets them.
var topologyKeys = []string{corev1.LabelTopologyRegion, corev1.LabelTopologyZone}

// NextTopology predicts the topology labels of a new node: those on which all
// the hosts that could run it agree.
func (p Pool) NextTopology(hosts []corev1.Node) map[string]string {
	known, need := map[string]string{}, p.Footprint()
	for _, key := range topologyKeys {
		var values []string
		for i := range hosts {
			// KubeVirt labels each node that it runs on, which leaves out most control plane nodes.
			_, runsVMs := hosts[i].Labels[virtv1.NodeSchedulable]
			if runsVMs && p.selects(&hosts[i]) && covers(hosts[i].Status.Allocatable, need) {
				values = append(values, hosts[i].Labels[key])
			}
		}
		if values = slices.Compact(values); len(values) == 1 && values[0] != "" {
			known[key] = values[0]
		}
	}
	return known
}
