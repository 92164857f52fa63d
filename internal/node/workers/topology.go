package workers

import (
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// topologyKeys are the labels that a Node takes from its host, unless its group sets them.
var topologyKeys = []string{corev1.LabelTopologyRegion, corev1.LabelTopologyZone}

// NextTopology predicts the topology labels of a new node from the hosts that
// could run it. It returns the labels that all of them agree on, and the keys
// whose value depends on which one the host's scheduler picks.
func (p Pool) NextTopology(hosts []corev1.Node) (known map[string]string, unknown []string) {
	known = map[string]string{}
	need := p.Footprint()
	for _, key := range topologyKeys {
		if _, fromGroup := p.Spec.Labels[key]; fromGroup {
			continue
		}
		values := map[string]bool{}
		for i := range hosts {
			// KubeVirt labels each node that it runs on, which leaves out most control plane nodes.
			_, runsVMs := hosts[i].Labels[virtv1.NodeSchedulable]
			if runsVMs && p.selects(&hosts[i]) && covers(hosts[i].Status.Allocatable, need) {
				values[hosts[i].Labels[key]] = true
			}
		}
		if len(values) > 1 {
			unknown = append(unknown, key)
			continue
		}
		for value := range values {
			if value != "" {
				known[key] = value
			}
		}
	}
	return known, unknown
}
