package autoscale

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// busy is the share of CPU or memory from which a node is worth keeping even
// though its pods would fit elsewhere.
const busy = 0.5

// A shrinker finds the nodes that a cluster can do without.
type shrinker struct {
	*model
	plan    *Plan
	budgets []budget

	// spare is how many more nodes each group may lose.
	spare map[*group]int

	// havens are the nodes that pods may move to, the likeliest to stay first.
	havens []*node
}

// shrink fills in the plan's idle and blocked nodes, and each group's removals.
func (m *model) shrink(plan *Plan, budgets []budget, unplaced queue) {
	s := &shrinker{model: m, plan: plan, budgets: slices.Clone(budgets), spare: map[*group]int{}}
	for _, g := range m.groups {
		// A group with more members than replicas is rolling, or already shrinking.
		if g.proposed == 0 && g.members <= g.Replicas && !m.wouldReturn(g, unplaced) {
			s.spare[g] = g.members - g.Min
		}
	}
	nodes := m.byExpendability()
	for _, n := range slices.Backward(nodes) {
		if n.stage == running {
			s.havens = append(s.havens, n)
		}
	}

	// The pods of nodes that are already leaving have first call on free room.
	for _, n := range nodes {
		if n.source.Leaving {
			guests, mark := n.guests(), len(m.journal)
			s.spend(guests)
			m.retire(n)
			if left := m.pack(m.newQueue(guests), s.havensFor(n)); len(left) > 0 {
				s.havens = nil
			}
			m.markNeeded(mark)
		}
	}
	for _, n := range nodes {
		if s.spare[n.group] > 0 && !n.source.Leaving && !n.needed && !m.cancelled() {
			s.consider(n)
		}
	}
}

// wouldReturn reports whether a pending pod would bring a removed node back.
// That is so when the group is at its maximum, or when its nodes turned out
// to offer less than the spec promised.
func (m *model) wouldReturn(g *group, unplaced queue) bool {
	defer m.checkpoint()()
	n := m.sketch(g, g.fromSpec, proposed)
	return slices.ContainsFunc(unplaced, func(b batch) bool {
		return n.fits(b.pods[0]) && (!g.hasGPUs() || m.needsGPUNode(b.pods[0]))
	})
}

// byExpendability orders the registered nodes: the dearest first, then the
// longest idle, so that the same nodes stay idle from one plan to the next.
func (m *model) byExpendability() []*node {
	var nodes []*node
	load := map[*node]float64{}
	for _, n := range m.nodes {
		if n.source != nil {
			cpu, memory, _ := n.usage()
			nodes, load[n] = append(nodes, n), max(cpu, memory)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int {
		return cmp.Or(cmp.Compare(b.size.gpus(), a.size.gpus()), m.idleSince(a).Compare(m.idleSince(b)),
			cmp.Compare(b.stage, a.stage), cmp.Compare(load[a], load[b]), cmp.Compare(a.name, b.name))
	})
	return nodes
}

func (m *model) idleSince(n *node) time.Time {
	if since := n.source.IdleSince; !since.IsZero() && since.Before(m.now) {
		return since
	}
	return m.now
}

func (s *shrinker) consider(n *node) {
	cpu, memory, gpus := n.usage()
	if gpus > 0 || !n.hasGPUs() && max(cpu, memory) >= busy {
		return
	}
	guests := n.guests()
	if why := s.blocker(n, guests); why != "" {
		s.plan.Blocked[n.name] = why
		return
	}

	undo, mark := s.checkpoint(), len(s.journal)
	s.retire(n)
	release := holdDomains(n, guests)
	left := s.pack(s.newQueue(guests), s.havensFor(n))
	release()
	movable := len(left) == 0
	if !movable && n.hasGPUs() {
		left = s.rehouse(left)
	}
	if len(left) > 0 {
		undo()
		s.plan.Blocked[n.name] = fmt.Sprintf("pod %s fits on no other node", left[0].pods[0])
		return
	}

	since := s.idleSince(n)
	due := n.source.Wanted || s.now.Sub(since) >= n.group.IdleTime
	s.plan.Idle[n.name] = since
	s.spare[n.group]--
	s.havens = slices.DeleteFunc(s.havens, func(h *node) bool { return h == n })
	s.markNeeded(mark)
	switch {
	case due && movable:
		s.spend(guests)
		n.group.remove = append(n.group.remove, n.name)
	case !due && !movable:
		undo() // It is too early to start the nodes that would take over.
	}
}

// havensFor leaves out GPU nodes, which would then be kept for the wrong
// reason, unless the pods come from one.
func (s *shrinker) havensFor(n *node) []*node {
	return slices.DeleteFunc(slices.Clone(s.havens), func(h *node) bool { return h == n || h.hasGPUs() && !n.hasGPUs() })
}

// rehouse finds future nodes without GPUs for the last pods on a GPU node.
func (s *shrinker) rehouse(q queue) queue {
	coming := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n.stage == running || n.hasGPUs() })
	_, left := s.grow(s.pack(q, coming), slices.DeleteFunc(slices.Clone(s.groups), (*group).hasGPUs))
	return left
}

// blocker says what forbids draining a node, if anything does.
func (s *shrinker) blocker(n *node, guests []*resident) string {
	if n.source.Annotations[annotationScaleDownDisabled] == "true" {
		return "the node is annotated " + annotationScaleDownDisabled
	}
	for _, p := range guests {
		if p.pinned != "" {
			return fmt.Sprintf("pod %s %s", p, p.pinned)
		}
		switch budgets := s.budgetsOf(p); {
		case len(budgets) > 1:
			return fmt.Sprintf("pod %s is under several PodDisruptionBudgets, so it cannot be evicted", p)
		case len(budgets) == 1 && budgets[0].allowed < 1:
			return fmt.Sprintf("PodDisruptionBudget %s allows no eviction of pod %s", budgets[0].name, p)
		}
	}
	return ""
}

func (s *shrinker) budgetsOf(p *resident) []*budget {
	var found []*budget
	for i := range s.budgets {
		if b := &s.budgets[i]; b.namespace == p.Namespace && b.selector.Matches(p.labels) {
			found = append(found, b)
		}
	}
	return found
}

// spend charges evictions to their budgets, so that two nodes are not drained
// on the same allowance.
func (s *shrinker) spend(evicted []*resident) {
	for _, p := range evicted {
		for _, b := range s.budgetsOf(p) {
			b.allowed--
		}
	}
}

// markNeeded marks the nodes that took pods since a point in the journal.
func (m *model) markNeeded(mark int) {
	for _, mv := range m.journal[mark:] {
		if mv.in && mv.pod != nil && !mv.pod.daemon {
			mv.node.needed = true
		}
	}
}
