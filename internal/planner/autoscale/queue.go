package autoscale

import (
	"cmp"
	"slices"
	"strconv"
)

// A batch is pods that the scheduler cannot tell apart. What keeps one of
// them off a node keeps them all off.
type batch struct {
	// The pods' requests are repeated here to keep the packing loops tight.
	milliCPU, memory int64
	pods             []*resident
}

// A queue is pods to place, the hardest first.
type queue []batch

func (m *model) newQueue(pods []*resident) queue {
	type identity struct {
		shape     *shape
		countedBy string
	}
	type ranked struct {
		batch
		gpus    int64
		choices int
		bulk    float64
	}
	var largest resources
	for _, g := range m.groups {
		largest.milliCPU, largest.memory = max(largest.milliCPU, g.next.size.milliCPU), max(largest.memory, g.next.size.memory)
	}

	var all []*ranked
	known := map[identity]*ranked{}
	for _, p := range pods {
		id := identity{shape: p.shape}
		for _, t := range p.countedBy {
			id.countedBy += strconv.Itoa(t.id) + " "
		}
		r := known[id]
		if r == nil {
			want := &p.requests
			r = &ranked{
				batch:   batch{milliCPU: want.milliCPU, memory: want.memory},
				gpus:    want.gpus(),
				choices: m.choices(p),
				bulk:    share(want.milliCPU, largest.milliCPU) + share(want.memory, largest.memory),
			}
			known[id] = r
			all = append(all, r)
		}
		r.pods = append(r.pods, p)
	}

	// GPU pods lead whatever their priority. Another pod that took their room
	// on a GPU node would cost a second GPU node.
	slices.SortStableFunc(all, func(a, b *ranked) int {
		return cmp.Or(cmp.Compare(b.gpus, a.gpus), cmp.Compare(b.pods[0].priority, a.pods[0].priority),
			cmp.Compare(a.choices, b.choices), cmp.Compare(b.bulk, a.bulk))
	})
	q := make(queue, len(all))
	for i, r := range all {
		q[i] = r.batch
	}
	return q
}

// choices counts the groups that could hold a pod if it had a node to itself.
func (m *model) choices(p *resident) int {
	var n int
	for _, g := range m.groups {
		if g.next.profile.verdict(p.placement) == suitable && g.next.size.lacks(&p.requests) == "" {
			n++
		}
	}
	return n
}

// compact drops the batches that have been placed.
func (q queue) compact() queue {
	return slices.DeleteFunc(q, func(b batch) bool { return len(b.pods) == 0 })
}

// pack puts each pod on the first node with room, and returns the rest.
func (m *model) pack(q queue, nodes []*node) queue {
	q = slices.Clone(q)
	for first, progress := true, true; progress; first = false {
		progress = false
		for i := range q {
			b := &q[i]
			for len(b.pods) > 0 && (first || b.pods[0].dependsOnOthers()) && !m.cancelled() && m.sweep(b, nodes) {
				progress = true
				if len(b.pods) > 0 && !b.pods[0].dependsOnOthers() {
					break
				}
			}
		}
		q = q.compact()
	}
	return q
}

// sweep goes over the nodes once, and reports whether it placed any pod.
func (m *model) sweep(b *batch, nodes []*node) bool {
	before := len(b.pods)
	for _, n := range nodes {
		if !n.mayHold(b.milliCPU, b.memory) || n.stage == closed {
			continue
		}
		if b.pods = b.pods[m.put(b.pods, n):]; len(b.pods) == 0 {
			break
		}
	}
	return len(b.pods) < before
}

// put places as many of a batch's pods on a node as fit, and says how many.
func (m *model) put(pods []*resident, n *node) int {
	for i, p := range pods {
		if !n.fits(p) {
			return i
		}
		m.place(p, n)
	}
	return len(pods)
}
