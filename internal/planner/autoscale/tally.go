package autoscale

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// A podSelector picks pods by namespace and label.
type podSelector struct {
	namespaces        []string
	namespaceSelector labels.Selector
	selector          labels.Selector
}

func (s *podSelector) matches(p *Pod, namespaces map[string]labels.Set) bool {
	return (slices.Contains(s.namespaces, p.Namespace) || s.namespaceSelector.Matches(namespaces[p.Namespace])) &&
		s.selector.Matches(p.labels)
}

// A tally counts, for one affinity term or spread constraint, the pods that it
// selects in each domain: each value of its topology key.
type tally struct {
	id        int
	key       string
	selectors []podSelector // A pod counts if it matches all of them.

	// area limits a spread constraint to some nodes. It is nil for affinity.
	area *area

	domains map[string]domain
	pods    int

	// levels[n] is the number of domains that hold n selected pods.
	levels []int
}

// A domain exists for as long as anything is counted in it.
type domain struct {
	pods int

	// repellers are the pods here that carry the term as anti-affinity.
	repellers int
}

// count adds to the domain that a node is in.
func (t *tally) count(n *node, delta domain) {
	name, ok := n.domain(t.key)
	if !ok || t.area != nil && !t.area.covers(n) {
		return
	}
	d, existed := t.domains[name]
	if existed {
		t.levels[d.pods]--
	}
	d = domain{d.pods + delta.pods, d.repellers + delta.repellers}
	t.pods += delta.pods
	if d == (domain{}) {
		delete(t.domains, name)
		return
	}
	t.domains[name] = d
	for len(t.levels) <= d.pods {
		t.levels = append(t.levels, 0)
	}
	t.levels[d.pods]++
}

// at returns the counts around a node, and whether it has the topology key.
func (t *tally) at(n *node) (domain, bool) {
	name, ok := n.domain(t.key)
	if !ok {
		return domain{}, false
	}
	return t.domains[name], true
}

// lead is how many more pods a node's domain holds than the emptiest one.
func (t *tally) lead(n *node, d domain, minDomains int) int {
	if d.pods == 0 {
		return 0
	}
	domains := len(t.area.nodes)
	if name, _ := n.domain(t.key); t.area.nodes[name] == 0 {
		domains++ // The node is only a sketch.
	}
	if domains < minDomains || domains > len(t.domains) {
		return d.pods
	}
	return d.pods - slices.IndexFunc(t.levels, func(domains int) bool { return domains > 0 })
}

// An area is the nodes that some spread constraints range over. Constraints
// that differ only in their pods share one, so adding a node costs little.
type area struct {
	key    string
	covers func(*node) bool
	nodes  map[string]int // By domain.
}

func (a *area) count(n *node, delta int) {
	if name, ok := n.domain(a.key); ok && a.covers(n) {
		if a.nodes[name] += delta; a.nodes[name] == 0 {
			delete(a.nodes, name)
		}
	}
}
