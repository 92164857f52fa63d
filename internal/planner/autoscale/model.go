package autoscale

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A model is a cluster on which moves can be tried and taken back.
type model struct {
	now      time.Time
	topology *topology
	groups   []*group
	nodes    []*node
	journal  []move

	// staleNodes is true if a pod is on a node that the snapshot lacks. Pods are
	// read after nodes, so one may have joined in between.
	staleNodes bool

	// cancelled is polled by the loops whose length a cluster's users decide.
	cancelled func() bool
}

// A move put a pod on a node or took it off. Without a pod, it added the node
// to the cluster or took it out.
type move struct {
	node *node
	pod  *resident
	in   bool
}

func newModel(ctx context.Context, s Snapshot) *model {
	m := &model{now: s.Now, topology: newTopology(s.Workload), cancelled: func() bool { return ctx.Err() != nil }}
	nodes := slices.SortedFunc(slices.Values(s.Nodes), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) })
	daemons := m.residents(s.Workload.daemons)
	groups := map[string]*group{}
	for _, g := range s.Groups {
		groups[g.Name] = newGroup(g, nodes, daemons)
		m.groups = append(m.groups, groups[g.Name])
	}
	// The order in which future nodes are filled: GPUs last, large before small.
	slices.SortFunc(m.groups, func(a, b *group) int {
		x, y := &a.next.size, &b.next.size
		return cmp.Or(cmp.Compare(x.gpus(), y.gpus()), cmp.Compare(y.milliCPU, x.milliCPU), cmp.Compare(y.memory, x.memory), cmp.Compare(a.Name, b.Name))
	})

	byName := map[string]*node{}
	for i := range nodes {
		if m.cancelled() {
			break
		}
		n := m.register(&nodes[i], groups[nodes[i].Group])
		byName[n.name] = n
	}
	for _, p := range m.residents(s.Workload.bound) {
		switch n := byName[p.node]; {
		case n == nil:
			m.staleNodes = true
		case n.stage != starting || !p.daemon: // A starting node already carries all the daemons it will get.
			n.take(p)
		}
	}
	slices.SortStableFunc(m.nodes, func(a, b *node) int { return cmp.Compare(a.stage, b.stage) })
	m.journal = nil
	return m
}

func (m *model) residents(pods []*Pod) []*resident {
	out := make([]*resident, 0, len(pods))
	for _, p := range pods {
		if m.cancelled() {
			break
		}
		out = append(out, m.topology.resident(p))
	}
	return out
}

// register adds a real node. One of ours that is not ready is modelled as
// what it will be, whether it is starting or about to be repaired.
func (m *model) register(src *Node, g *group) *node {
	view := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: src.Name, Labels: src.Labels}, Spec: corev1.NodeSpec{Taints: src.Spec.Taints}}
	size := newResources(src.Status.Allocatable)
	n := &node{name: src.Name, source: src, group: g, profile: &profile{Node: view}, size: &size}
	switch {
	case src.Leaving || src.Spec.Unschedulable || g == nil && !isReady(src.Node):
		n.stage = closed
	case g == nil:
	case !isReady(src.Node) || g.awaitsGPUs(*src):
		n.stage, n.size = starting, &g.next.size
		view.Labels, view.Spec.Taints = overlay(g.next.profile.Labels, src.Labels, g.Labels), g.Taints
	case src.Outdated:
		view.Labels = overlay(g.Labels, src.Labels)
	default:
		// Roles and labels are applied a moment after the node registers.
		view.Labels = overlay(src.Labels, g.Labels)
	}
	n.free = n.size.clone()
	if n.stage == starting {
		for _, d := range g.next.daemons {
			n.take(d)
		}
	}
	m.do(move{node: n, in: true})
	return n
}

// sketch returns a future node, with its daemons, that is not yet part of the
// cluster. The caller undoes it or joins it.
func (m *model) sketch(g *group, t *template, st stage) *node {
	n := &node{name: g.Name + "+" + strconv.Itoa(len(m.nodes)), group: g, stage: st, profile: t.profile, size: &t.size, free: t.size.clone()}
	for _, d := range t.daemons {
		m.place(d, n)
	}
	return n
}

func (m *model) join(n *node)               { m.do(move{node: n, in: true}) }
func (m *model) place(p *resident, n *node) { m.do(move{n, p, true}) }

// retire takes a node out of the cluster, and its pods with it.
func (m *model) retire(n *node) {
	for len(n.pods) > 0 {
		m.do(move{n, n.pods[len(n.pods)-1], false})
	}
	m.do(move{node: n})
}

func (m *model) do(mv move) {
	m.apply(mv)
	m.journal = append(m.journal, mv)
}

// checkpoint returns a function that takes back every later move.
func (m *model) checkpoint() (undo func()) {
	mark := len(m.journal)
	return func() {
		for _, mv := range slices.Backward(m.journal[mark:]) {
			mv.in = !mv.in
			m.apply(mv)
		}
		m.journal = m.journal[:mark]
	}
}

func (m *model) apply(mv move) {
	switch {
	case mv.pod != nil && mv.in:
		mv.node.take(mv.pod)
	case mv.pod != nil:
		mv.node.release(mv.pod)
	case mv.in:
		m.nodes = append(m.nodes, mv.node)
		m.countNode(mv.node, 1)
	default:
		i := len(m.nodes) - 1
		for m.nodes[i] != mv.node {
			i--
		}
		m.nodes = slices.Delete(m.nodes, i, i+1)
		m.countNode(mv.node, -1)
	}
}

func (m *model) countNode(n *node, delta int) {
	if n.stage == proposed {
		n.group.proposed += delta
	}
	for _, a := range m.topology.areas {
		a.count(n, delta)
	}
}
