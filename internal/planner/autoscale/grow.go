package autoscale

import (
	"cmp"
	"slices"
)

// maxRounds bounds settle. Most plans take two rounds.
const maxRounds = 12

// settle finds the nodes to add, leaves the model with them and with the
// pending pods placed, and returns the pods that are left over.
//
// The next plan will see these nodes as arriving, and pack the same pods onto
// them without knowing which node was meant for which. So each round ends
// with that very packing, and the result stands only once it needs no further
// node and leaves none empty. That is what makes a plan stable.
func (m *model) settle(pending queue) queue {
	wanted := map[*group]int{}
	for round := 0; ; round++ {
		undo := m.checkpoint()
		m.joinFutureNodes(wanted)
		left := m.pack(pending, m.nodes)

		changed := false
		for _, n := range m.nodes {
			if n.stage == proposed && len(n.guests()) == 0 {
				wanted[n.group]--
				changed = true
			}
		}
		if !changed && round < maxRounds {
			added, _ := m.grow(left, m.groups)
			for _, n := range added {
				wanted[n.group]++
				changed = true
			}
		}
		if !changed || m.cancelled() {
			return left
		}
		undo()
	}
}

func (m *model) joinFutureNodes(wanted map[*group]int) {
	// Nodes that will have to wait for capacity are the last resort.
	for _, blocked := range []bool{false, true} {
		for _, g := range m.groups {
			for i := 0; i < g.arriving && !blocked; i++ {
				m.join(m.sketch(g, g.next, arriving))
			}
			for i := 0; i < wanted[g] && blocked == (g.Waiting > 0); i++ {
				m.join(m.sketch(g, g.next, proposed))
			}
		}
	}
}

// grow adds nodes one at a time, each for the hardest pod left and filled up
// with others. It returns them, and the pods that no new node can take.
func (m *model) grow(q queue, groups []*group) (added []*node, left queue) {
	q = slices.Clone(q)
	for lead := range q {
		took := func(i, placed int) { q[lead+i].pods = q[lead+i].pods[placed:] }
		opened := m.openDomains(q[lead:], groups)
		added = append(added, opened...)
		for len(q[lead].pods) > 0 && !m.cancelled() {
			// The last node may have been the domain that a spread was short of.
			if q[lead].pods[0].dependsOnOthers() && m.sweep(&q[lead], m.nodes) {
				continue
			}
			g := m.choose(q[lead:], groups)
			if g == nil {
				break
			}
			n := m.sketch(g, g.next, proposed)
			m.join(n)
			m.fill(n, q[lead:], took)
			added = append(added, n)
		}
		// The other pods get the room that the spread ones left.
		for _, n := range opened {
			m.fill(n, q[lead:], took)
		}
	}
	return added, q.compact()
}

// fill puts as much of the queue on a node as fits, and tells took of it.
func (m *model) fill(n *node, q queue, took func(batch, pods int)) {
	for i := range q {
		b := &q[i]
		if !n.mayHold(b.milliCPU, b.memory) || len(b.pods) == 0 {
			continue
		}
		if placed := m.put(b.pods, n); placed > 0 {
			took(i, placed)
			if n.free.pods <= 0 {
				return
			}
		}
	}
}

// An offer is what one new node of a group would be worth.
type offer struct {
	group         *group
	gpus, compute float64 // The shares in use.
}

// choose returns the group whose next node would take the queue's first pod
// and waste least, or nil.
func (m *model) choose(q queue, groups []*group) *group {
	var offers []offer
	fitsWithoutGPUs := false
	for _, g := range groups { // Those with GPUs come last.
		if g.hasGPUs() && fitsWithoutGPUs {
			break
		}
		undo := m.checkpoint()
		if n := m.sketch(g, g.next, proposed); n.fits(q[0].pods[0]) {
			fitsWithoutGPUs = fitsWithoutGPUs || !g.hasGPUs()
			if g.canGrow() {
				m.fill(n, q, func(int, int) {})
				cpu, memory, gpus := n.usage()
				offers = append(offers, offer{g, gpus, cpu + memory})
			}
		}
		undo()
	}
	if len(offers) == 0 {
		return nil
	}
	return slices.MinFunc(offers, func(a, b offer) int {
		x, y := &a.group.next.size, &b.group.next.size
		// A gang keeps to one group. Passed back and forth, it would never get to the front of a line.
		waits := cmp.Compare(min(a.group.Waiting, 1), min(b.group.Waiting, 1))
		if q[0].pods[0].gang != "" {
			waits = 0
		}
		return cmp.Or(
			waits,
			cmp.Compare(b.gpus, a.gpus), cmp.Compare(b.compute, a.compute),
			cmp.Compare(x.gpus(), y.gpus()), cmp.Compare(x.milliCPU, y.milliCPU), cmp.Compare(x.memory, y.memory),
		)
	}).group
}

// standby is how many of a group's waiting replicas are still of use to pods
// that are counting on other groups. They keep their place in line until
// those pods have a node. Withdrawn sooner, the group would look able to grow
// again, and two full groups would pass a pod back and forth.
func (m *model) standby(g *group, hopeful []move) int {
	defer m.checkpoint()()
	// Left in their places, the pods' own anti-affinity would count against them.
	var pods []*resident
	for _, mv := range hopeful {
		m.do(move{mv.node, mv.pod, false})
		pods = append(pods, mv.pod)
	}
	q := m.newQueue(pods)
	for kept := range g.Waiting {
		n := m.sketch(g, g.next, proposed)
		m.join(n)
		m.fill(n, q, func(i, placed int) { q[i].pods = q[i].pods[placed:] })
		if len(n.guests()) == 0 {
			return kept
		}
	}
	return g.Waiting
}
