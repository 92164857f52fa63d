package autoscale

import (
	"fmt"
	"strings"
)

// maxMessage keeps an explanation within what an Event may hold.
const maxMessage = 1000

// explain says, group by group, why no node is coming for a pod.
func (m *model) explain(p *resident) (Reason, string) {
	if len(m.groups) == 0 {
		return NoGroupFits, "The cluster has no node group."
	}
	reason, lead := NoGroupFits, "No node group fits this pod."
	var order []string
	groups := map[string][]string{}
	for _, g := range m.groups {
		why := m.whyNot(p, g)
		switch {
		case why != "":
		case g.hasGPUs() && !m.needsGPUNode(p):
			why = "kept for pods that need GPU nodes"
		default:
			reason, lead = GroupsAtMax, "The node groups that fit this pod cannot grow."
			why = fmt.Sprintf("at maxReplicas (%d)", g.Max)
		}
		if groups[why] == nil {
			order = append(order, why)
		}
		groups[why] = append(groups[why], g.Name)
	}

	const more = " And more."
	message := lead
	for _, why := range order {
		next := " " + strings.Join(groups[why], ", ") + ": " + why + "."
		if len(message)+len(next)+len(more) > maxMessage {
			return reason, message + more
		}
		message += next
	}
	return reason, message
}

// whyNot says what keeps a pod off a new node of a group, if anything does.
func (m *model) whyNot(p *resident, g *group) string {
	defer m.checkpoint()()
	n := m.sketch(g, g.next, proposed)
	switch n.obstacle(p) {
	case wrongProfile:
		if n.profile.verdict(p.placement)&selected == 0 {
			return "does not match the pod's node selector or affinity"
		}
		if taint, found := p.untolerated(n.profile.Node); found {
			return "has taint " + taint.ToString() + ", which the pod does not tolerate"
		}
		return "cannot reach the pod's volumes"
	case tooSmall:
		name := n.free.lacks(&p.requests)
		return fmt.Sprintf("a new node has %s %s free, and the pod asks for %s", n.free.quantity(name), name, p.requests.quantity(name))
	case portTaken:
		return "a DaemonSet holds a host port that the pod asks for"
	case antiAffinity:
		return "ruled out by pod anti-affinity"
	case affinity:
		return "a new node does not satisfy the pod's affinity to other pods"
	case skew:
		return "a new node does not satisfy the pod's topology spread constraints"
	case noObstacle:
	}
	return ""
}

// needsGPUNode reports whether no group without GPUs would do for a pod.
func (m *model) needsGPUNode(p *resident) bool {
	for _, g := range m.groups {
		if !g.hasGPUs() && m.whyNot(p, g) == "" {
			return false
		}
	}
	return true
}
