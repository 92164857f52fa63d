package sharing

import (
	"cmp"
	"slices"
	"time"
)

// A request is nodes that are granted together.
type request struct {
	// nodes has the pool of each, and pools has each of those once.
	nodes, pools []*pool
	// gpus is their sum.
	gpus []amount

	gang, surge, reservation bool
	// existing is set if the node's VM was created, and found no host.
	existing *machine
}

func newRequest(l *pool) *request {
	return &request{nodes: []*pool{l}, pools: []*pool{l}, gpus: l.gpus}
}

func (r *request) team() *team { return r.nodes[0].team }

// within reports whether the team stays within its guarantee of every model.
func (r *request) within() bool {
	t := r.team()
	return !slices.ContainsFunc(r.gpus, func(a amount) bool { return t.borrowed(a.of)+a.n > 0 })
}

// waitsOnHost is true if no host offers a node's model yet. Its VM then queues on
// the host, where an autoscaler of servers can see it.
func (r *request) waitsOnHost(p *planner) bool {
	return !r.gang && !r.nodes[0].shared && slices.ContainsFunc(r.gpus, func(a amount) bool { return !p.models[a.of].offered })
}

func (r *request) join(l *pool, nodes int) {
	r.pools = append(r.pools, l)
	for range nodes {
		r.nodes = append(r.nodes, l)
	}
	for _, a := range l.gpus {
		i := slices.IndexFunc(r.gpus, func(b amount) bool { return b.of == a.of })
		if i < 0 {
			i, r.gpus = len(r.gpus), append(r.gpus, amount{of: a.of})
		}
		r.gpus[i].n += nodes * a.n
	}
}

// enqueue lists what each pool lacks: single nodes, then gangs, then the surge.
func (p *planner) enqueue() {
	gangs := map[[2]string]*request{}
	for _, l := range p.pools {
		if !p.enqueueRefused(l) {
			continue
		}
		upTo := l.Nodes
		for _, g := range l.Gangs {
			upTo -= g.Nodes
		}
		l.queue = append(l.queue, slices.Repeat([]*request{newRequest(l)}, max(upTo-l.active, 0))...)
		for _, g := range l.Gangs {
			missing := upTo + g.Nodes - max(l.active, upTo)
			if upTo += g.Nodes; missing <= 0 {
				continue
			}
			key := [2]string{l.Team, g.Key}
			if gangs[key] == nil || slices.Contains(gangs[key].pools, l) {
				gangs[key] = &request{gang: true}
			}
			gangs[key].join(l, missing)
			l.queue = append(l.queue, gangs[key])
		}
		surge := newRequest(l)
		surge.surge = true
		l.queue = append(l.queue, slices.Repeat([]*request{surge}, max(l.Nodes+l.Surge-max(l.active, l.Nodes), 0))...)
	}
	for _, t := range p.teams {
		p.setWaitingTimes(t)
	}
}

// enqueueRefused has an owner's VM that found no host keep its claim. It reports
// whether the pool may ask for more: nodes that the host will not run either
// must not cost others theirs.
func (p *planner) enqueueRefused(l *pool) bool {
	if slices.ContainsFunc(l.refused, func(m *machine) bool { return m.Refusal == OverQuota }) {
		p.wait(l, "one of the group's VMs has exceeded quota", false)
		return false
	}
	if l.shared {
		for _, m := range l.refused {
			r := newRequest(l)
			r.existing = m
			l.queue = append(l.queue, r)
		}
	}
	return true
}

// setWaitingTimes lets a pool inherit the wait of its team's lower priorities, so
// that it goes first.
func (p *planner) setWaitingTimes(t *team) {
	for _, l := range t.pools {
		l.since = p.now
		for _, other := range t.pools {
			inherits := other == l || other.Priority < l.Priority && other.gpus[0].of == l.gpus[0].of
			if inherits && len(other.queue) > 0 && !other.Since.IsZero() && other.Since.Before(l.since) {
				l.since = other.Since
			}
		}
	}
}

// A class is a part of the line.
type class int

const (
	reservedClass class = iota
	// A promised request is one for which GPUs are already being freed.
	promisedOwnerClass
	ownerClass
	promisedBorrowerClass
	starvedClass
	borrowerClass
	surgeClass
	noClass
)

// A rank is the place of a pool's next request.
type rank struct {
	class    class
	borrowed int
	since    time.Duration // From now, so it is negative.
	team     string
	priority int
}

func (a *rank) before(b *rank) bool {
	if a.class != b.class {
		return a.class < b.class
	}
	if a.borrowed != b.borrowed {
		return a.borrowed < b.borrowed
	}
	if a.since != b.since {
		return a.since < b.since
	}
	return cmp.Or(cmp.Compare(a.team, b.team), cmp.Compare(b.priority, a.priority)) < 0
}

func (p *planner) rerank(l *pool) {
	l.rank = rank{class: noClass}
	if len(l.queue) == 0 {
		return
	}
	r, t := l.queue[0], l.team
	if slices.ContainsFunc(r.pools, func(other *pool) bool { return len(other.queue) == 0 || other.queue[0] != r }) {
		return // The gang is not next in all of its pools.
	}
	l.rank = rank{class: borrowerClass, since: l.since.Sub(p.now), team: l.Team, priority: l.Priority}
	borrowed := t.borrowed(l.gpus[0].of)
	switch within := r.within(); {
	case r.surge:
		l.rank.class = surgeClass
	case t.reserved && borrowed < 0:
		l.rank.class = reservedClass
	case within && l.promised > 0:
		l.rank.class, l.rank.since = promisedOwnerClass, l.promisedSince.Sub(p.now)
	case within:
		l.rank.class = ownerClass
	case l.promised > 0:
		l.rank.class, l.rank.since = promisedBorrowerClass, l.promisedSince.Sub(p.now)
	case p.starved(l):
		l.rank.class, l.rank.since = starvedClass, later(l.since, t.lastReclaim).Sub(p.now)
	default:
		l.rank.borrowed, l.rank.since = borrowed, later(l.since, t.lastReclaim).Sub(p.now)
	}
}

// starved is true if a team borrows nothing, and has waited for a loan's term. A
// reclaim starts that wait anew, or a victim's old request would win its GPUs back.
func (p *planner) starved(l *pool) bool {
	policy := &p.models[l.gpus[0].of]
	return len(policy.Guarantees) > 0 && !slices.ContainsFunc(l.gpus, func(a amount) bool { return l.team.borrowed(a.of) > 0 }) &&
		p.passed(later(l.since, l.team.lastReclaim).Add(policy.LoanTerm))
}
