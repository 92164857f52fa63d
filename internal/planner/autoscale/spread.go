package autoscale

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The scheduler spreads pods only over the domains that have a node. Left to
// that rule, a plan would put them all in the first zone that it woke.

// sharedAreas are those of a pod's spread constraints whose domains, such as
// zones, outlast a node.
func (r *resident) sharedAreas() (areas []*area) {
	for _, rule := range r.rules.spread {
		if rule.key != corev1.LabelHostname {
			areas = append(areas, rule.area)
		}
	}
	return areas
}

// openDomains adds a node, with one of the queue's first pods, in each domain
// that those could spread to and that has none.
func (m *model) openDomains(q queue, groups []*group) (added []*node) {
	lead := &q[0]
	if len(lead.pods) == 0 {
		return nil
	}
	p := lead.pods[0]
	areas := p.sharedAreas()
	if len(areas) == 0 {
		return nil
	}
	// Spreading is no reason to wait for capacity, or to leave GPUs idle.
	wantsGPUs := m.needsGPUNode(p)
	groups = slices.DeleteFunc(slices.Clone(groups), func(g *group) bool { return g.Waiting > 0 || g.hasGPUs() && !wantsGPUs })
	for len(lead.pods) > 0 && !m.cancelled() {
		groups = slices.DeleteFunc(groups, func(g *group) bool {
			return !slices.ContainsFunc(areas, func(a *area) bool { return a.lacksDomainOf(&node{profile: g.next.profile}) })
		})
		g := m.choose(q, groups)
		if g == nil {
			break
		}
		n := m.sketch(g, g.next, proposed)
		m.join(n)
		m.place(lead.pods[0], n)
		lead.pods, added = lead.pods[1:], append(added, n)
	}
	return added
}

func (a *area) lacksDomainOf(n *node) bool {
	name, ok := n.domain(a.key)
	return ok && a.nodes[name] == 0 && a.covers(n)
}

// holdDomains keeps a node's domains in its pods' spread until release is called,
// so that taking out the last node of a zone does not excuse them from it.
// Idle GPUs are too dear to be kept for that.
func holdDomains(n *node, pods []*resident) (release func()) {
	var areas []*area
	for _, p := range pods {
		if !n.hasGPUs() {
			areas = append(areas, p.sharedAreas()...)
		}
	}
	count := func(delta int) {
		for _, a := range areas {
			a.count(n, delta)
		}
	}
	count(1)
	return func() { count(-1) }
}
