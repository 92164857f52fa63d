package autoscale

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// topology holds the constraints by which pods depend on where others run.
type topology struct {
	namespaces map[string]labels.Set
	rules      map[*shape]*rules
	tallies    map[string]*tally
	areas      map[string]*area

	// byLabel files each tally under a label that its pods must have, so that
	// a pod is tried against few. The zero key holds those that require none.
	byLabel map[[2]string][]*tally
}

// rules are one shape's constraints.
type rules struct {
	near, apart []*tally
	spread      []spreadRule
}

type spreadRule struct {
	*tally
	selector            labels.Selector
	maxSkew, minDomains int
}

func newTopology(w *Workload) *topology {
	t := &topology{namespaces: w.namespaces, rules: map[*shape]*rules{}, tallies: map[string]*tally{}, areas: map[string]*area{}, byLabel: map[[2]string][]*tally{}}
	for _, p := range slices.Concat(w.pending, w.bound, w.daemons) {
		if t.rules[p.shape] == nil {
			t.rules[p.shape] = t.newRules(p.shape)
		}
	}
	return t
}

func (t *topology) newRules(s *shape) *rules {
	r := &rules{}
	// The scheduler counts a pod towards affinity only if it matches every term.
	var all []podSelector
	for _, term := range s.affinity {
		all = append(all, termSelector(s.namespace, term))
	}
	for _, term := range s.affinity {
		r.near = append(r.near, t.tally(term.TopologyKey, all, ""))
	}
	for _, term := range s.antiAffinity {
		r.apart = append(r.apart, t.tally(term.TopologyKey, []podSelector{termSelector(s.namespace, term)}, ""))
	}
	for _, c := range s.spread {
		r.spread = append(r.spread, t.newSpreadRule(s, c))
	}
	return r
}

func termSelector(namespace string, term corev1.PodAffinityTerm) podSelector {
	s := podSelector{term.Namespaces, parseSelector(term.NamespaceSelector), parseSelector(term.LabelSelector)}
	if len(term.Namespaces) == 0 && term.NamespaceSelector == nil {
		s.namespaces = []string{namespace}
	}
	return s
}

func (t *topology) newSpreadRule(s *shape, c corev1.TopologySpreadConstraint) spreadRule {
	want := evaluated
	if ptr.Deref(c.NodeAffinityPolicy, corev1.NodeInclusionPolicyHonor) == corev1.NodeInclusionPolicyHonor {
		want |= selected
	}
	if ptr.Deref(c.NodeTaintsPolicy, corev1.NodeInclusionPolicyIgnore) == corev1.NodeInclusionPolicyHonor {
		want |= tolerated
	}
	var keys []string
	for _, other := range s.spread {
		keys = append(keys, other.TopologyKey)
	}

	selector := parseSelector(c.LabelSelector)
	counted := selector
	if counted.Empty() {
		counted = labels.Nothing() // As in the scheduler.
	}
	scope := fmt.Sprintf("%d %d %q %q", s.id, want, c.TopologyKey, keys)
	if t.areas[scope] == nil {
		t.areas[scope] = &area{key: c.TopologyKey, nodes: map[string]int{}, covers: func(n *node) bool {
			return n.profile.verdict(s.placement)&want == want &&
				!slices.ContainsFunc(keys, func(k string) bool { _, ok := n.domain(k); return !ok })
		}}
	}
	tl := t.tally(c.TopologyKey, []podSelector{{[]string{s.namespace}, labels.Nothing(), counted}}, scope)
	tl.area = t.areas[scope]
	return spreadRule{tl, selector, int(c.MaxSkew), int(ptr.Deref(c.MinDomains, 1))}
}

// tally returns the one tally for a key, its selectors and the nodes in scope.
func (t *topology) tally(key string, selectors []podSelector, scope string) *tally {
	id := key + " " + scope
	for _, s := range selectors {
		id += fmt.Sprintf("|%q %t %q %t %q", s.namespaces, s.namespaceSelector.Empty(), s.namespaceSelector, s.selector.Empty(), s.selector)
	}
	if known := t.tallies[id]; known != nil {
		return known
	}
	tl := &tally{id: len(t.tallies), key: key, selectors: selectors, domains: map[string]domain{}}
	t.tallies[id] = tl
	label := requiredLabel(selectors[0].selector)
	t.byLabel[label] = append(t.byLabel[label], tl)
	return tl
}

func requiredLabel(s labels.Selector) [2]string {
	requirements, _ := s.Requirements()
	for _, r := range requirements {
		if v, ok := s.RequiresExactMatch(r.Key()); ok {
			return [2]string{r.Key(), v}
		}
	}
	return [2]string{}
}

// A resident is a pod together with its place in the topology.
type resident struct {
	*Pod
	rules     *rules
	countedBy []*tally
}

func (t *topology) resident(p *Pod) *resident {
	r := &resident{Pod: p, rules: t.rules[p.shape]}
	try := func(label [2]string) {
		for _, tl := range t.byLabel[label] {
			misses := slices.ContainsFunc(tl.selectors, func(s podSelector) bool { return !s.matches(p, t.namespaces) })
			// A pod on its way out still repels, but no longer skews.
			if !misses && (tl.area == nil || !p.terminating) {
				r.countedBy = append(r.countedBy, tl)
			}
		}
	}
	try([2]string{})
	for k, v := range p.labels {
		try([2]string{k, v})
	}
	slices.SortFunc(r.countedBy, func(a, b *tally) int { return a.id - b.id })
	return r
}

// count records that the pod came to a node (1) or left it (-1).
func (r *resident) count(n *node, delta int) {
	for _, t := range r.countedBy {
		t.count(n, domain{pods: delta})
	}
	for _, t := range r.rules.apart {
		t.count(n, domain{repellers: delta})
	}
}

func (r *resident) repelledFrom(n *node) bool {
	return slices.ContainsFunc(r.rules.apart, func(t *tally) bool { d, _ := t.at(n); return d.pods > 0 }) ||
		slices.ContainsFunc(r.countedBy, func(t *tally) bool { d, _ := t.at(n); return d.repellers > 0 })
}

func (r *resident) lonelyOn(n *node) bool {
	accompanied, first := true, true
	for _, t := range r.rules.near {
		d, ok := t.at(n)
		if !ok {
			return true
		}
		accompanied = accompanied && d.pods > 0
		// The first of a set of pods that select each other may go anywhere.
		first = first && t.pods == 0 && slices.Contains(r.countedBy, t)
	}
	return !accompanied && !first
}

func (r *resident) skews(n *node) bool {
	for _, rule := range r.rules.spread {
		d, ok := rule.at(n)
		if !ok {
			return true
		}
		skew := rule.lead(n, d, rule.minDomains)
		if skew > rule.maxSkew || skew == rule.maxSkew && rule.selector.Matches(r.labels) {
			return true
		}
	}
	return false
}

// dependsOnOthers reports whether placing other pods can make room for it.
func (r *resident) dependsOnOthers() bool {
	return len(r.rules.near) > 0 || len(r.rules.spread) > 0
}
