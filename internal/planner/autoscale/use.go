package autoscale

import "time"

// A Use is what a node's GPUs are doing.
type Use struct {
	// Share is the part of them that pods have.
	Share float64
	// Since is when the oldest of those pods started.
	Since time.Time
	// Gang is the key of their gang, if they are in one.
	Gang string
}

// uses describes each registered node with GPUs, before the plan has moved a pod.
func (m *model) uses() map[string]Use {
	uses := map[string]Use{}
	for _, n := range m.nodes {
		if n.group == nil || !n.group.hasGPUs() {
			continue
		}
		var use Use
		for _, p := range n.pods {
			if p.daemon || p.requests.gpus() == 0 {
				continue
			}
			if use.Share == 0 || p.started.Before(use.Since) {
				use.Since, use.Gang = p.started, p.gang
			}
			use.Share = min(use.Share+share(p.requests.gpus(), n.size.gpus()), 1)
		}
		uses[n.name] = use
	}
	return uses
}
