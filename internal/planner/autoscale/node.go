package autoscale

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// A stage is how far a node is from taking pods. Pods prefer earlier ones.
type stage int

const (
	running  stage = iota
	starting       // Registered, but not ready or still without its GPUs.
	arriving       // Asked for, and not registered.
	proposed       // Added by this plan.
	closed         // Cordoned, leaving, or broken and not ours to repair.
)

// A node is a real or future node in the model.
type node struct {
	free    resources
	size    *resources
	name    string
	profile *profile
	group   *group // Nil if the node is not ours.
	source  *Node  // Nil if the node has not registered.
	stage   stage
	pods    []*resident

	// needed is set once the plan counts on the node to take a pod.
	needed bool
}

// domain returns the node's value for a topology key.
func (n *node) domain(key string) (string, bool) {
	if n.source == nil && key == corev1.LabelHostname {
		return n.name, true
	}
	v, ok := n.profile.Labels[key]
	return v, ok
}

// An obstacle is what keeps a pod off a node.
type obstacle int

const (
	noObstacle obstacle = iota
	wrongProfile
	tooSmall
	portTaken
	antiAffinity
	affinity
	skew
)

func (n *node) obstacle(p *resident) obstacle {
	switch {
	case n.profile.verdict(p.placement) != suitable:
		return wrongProfile
	case n.free.lacks(&p.requests) != "":
		return tooSmall
	case len(p.ports) > 0 && slices.ContainsFunc(n.pods, func(o *resident) bool { return p.clashes(o.shape) }):
		return portTaken
	case p.repelledFrom(n):
		return antiAffinity
	case p.lonelyOn(n):
		return affinity
	case p.skews(n):
		return skew
	}
	return noObstacle
}

func (n *node) fits(p *resident) bool { return n.obstacle(p) == noObstacle }

// mayHold is the quick test that most pods and most nodes fail.
func (n *node) mayHold(milliCPU, memory int64) bool {
	return milliCPU <= max(n.free.milliCPU, 0) && memory <= max(n.free.memory, 0)
}

func (n *node) take(p *resident) {
	n.free.add(&p.requests, -1)
	n.pods = append(n.pods, p)
	p.count(n, 1)
}

func (n *node) release(p *resident) {
	n.free.add(&p.requests, 1)
	i := len(n.pods) - 1
	for n.pods[i] != p {
		i--
	}
	n.pods = slices.Delete(n.pods, i, i+1)
	p.count(n, -1)
}

// guests are the pods that would need another node if this one went.
func (n *node) guests() []*resident {
	return slices.DeleteFunc(slices.Clone(n.pods), func(p *resident) bool { return p.daemon || p.terminating })
}

// usage is the share of the node that its guests request.
func (n *node) usage() (cpu, memory, gpus float64) {
	var milliCPU, bytes, devices int64
	for _, p := range n.pods {
		if !p.daemon && !p.terminating {
			milliCPU += p.requests.milliCPU
			bytes += p.requests.memory
			devices += p.requests.gpus()
		}
	}
	return share(milliCPU, n.size.milliCPU), share(bytes, n.size.memory), share(devices, n.size.gpus())
}

func (n *node) hasGPUs() bool { return n.size.gpus() > 0 }
