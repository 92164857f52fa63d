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

	// covers limits a spread constraint to some nodes. It is nil for affinity.
	covers func(*node) bool

	domains map[string]domain
	pods    int

	// levels[n] is the number of domains that hold n selected pods.
	levels []int
}

// A domain exists for as long as anything is counted in it.
type domain struct {
	nodes int
	pods  int

	// repellers are the pods here that carry the term as anti-affinity.
	repellers int
}

// count adds to the domain that a node is in.
func (t *tally) count(n *node, delta domain) {
	name, ok := n.domain(t.key)
	if !ok || t.covers != nil && !t.covers(n) {
		return
	}
	d, existed := t.domains[name]
	if existed {
		t.levels[d.pods]--
	}
	d = domain{d.nodes + delta.nodes, d.pods + delta.pods, d.repellers + delta.repellers}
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

// lead is how many more pods a domain holds than the emptiest one.
func (t *tally) lead(d domain, minDomains int) int {
	if d.pods == 0 || len(t.domains) < minDomains {
		return d.pods
	}
	return d.pods - slices.IndexFunc(t.levels, func(domains int) bool { return domains > 0 })
}
