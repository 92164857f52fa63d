package rollout

import (
	"cmp"
	"math"
	"slices"
)

// maxCreates keeps one plan short. The new VMs themselves prompt the next.
const maxCreates = 25

// resize moves the pool towards Replicas machines that are up to date.
func (p *planner) resize() {
	p.retireBroken()
	p.shrink()
	p.retireOutdated()
	p.grow()
}

// retireBroken retires outdated machines that do no work. They need no window
// and no spare: this is how a fixed spec takes over from a broken one.
func (p *planner) retireBroken() {
	for _, m := range filter(p.active(), p.outdated) {
		switch {
		case !m.Proven, m.queued() && p.due(m):
			p.retire(m, Failed, "it is out of date and not a working node")
		case m.Revision.CA != p.want.CA && m.Stage() == StageLost:
			p.retire(m, Failed, "its credentials are from the previous certificate authority")
		}
	}
}

// shrink gives up the machines beyond Replicas that have come least far, and
// among equals the newest. Those due for replacement are left to retireOutdated.
func (p *planner) shrink() {
	kept := filter(p.active(), not(p.due))
	slices.SortStableFunc(kept, func(a, b *Machine) int {
		return cmp.Compare(b.Stage().progress(), a.Stage().progress())
	})
	for _, m := range kept[min(p.pool.Replicas, len(kept)):] {
		p.retire(m, ScaledDown, "the pool has more nodes than it needs")
	}
}

// retireOutdated retires as many due machines as availability allows, oldest first.
func (p *planner) retireOutdated() {
	active := p.active()
	due := filter(active, p.due)
	if len(due) == 0 {
		return
	}
	ready := count(active, (*Machine).ready)
	floor, starved := p.pool.Replicas-p.unavailable(), p.starved()
	for _, m := range due {
		switch {
		case !m.ready():
			// It may only be slow to report. Repair deals with it if it is not.
			if ready >= p.pool.Replicas {
				p.retire(m, Replaced, "it is out of date")
			}
		case ready > floor:
			p.retire(m, Replaced, "it is out of date")
			ready--
		case starved && m.MakesRoom && ready == p.pool.Replicas:
			p.retire(m, Replaced, "it is out of date, and its replacement needs its place")
			ready--
		}
	}
}

// unavailable is how many nodes a rollout may be short of. Until a new node
// has proven itself that is none, or the one that must make way for it.
func (p *planner) unavailable() int {
	allowed := 0
	if p.targetWorks() {
		allowed = p.pool.MaxUnavailable
	}
	if p.pool.MaxSurge == 0 {
		return max(allowed, 1)
	}
	return allowed
}

func (p *planner) targetWorks() bool {
	return slices.ContainsFunc(p.machines, func(m *Machine) bool { return m.ready() && !p.outdated(m) })
}

// starved is true once a rollout has stood still for lack of room, with no
// machine coming or going that would get it moving.
func (p *planner) starved() bool {
	busy := func(m *Machine) bool { return m.leaving() && !m.stranded() || m.arriving() }
	blocked := p.room() == 0 || slices.ContainsFunc(p.machines, (*Machine).queued)
	return blocked && !slices.ContainsFunc(p.machines, busy) && p.waited("", "capacity", p.pool.Timeouts.Capacity)
}

// grow creates the missing machines and the replacements that the surge allows.
func (p *planner) grow() {
	active := p.active()
	// A node that is being replaced holds its share of the surge until it is
	// gone. One that failed, was scaled away or is stranded must not hold up anything.
	present := len(active) + count(p.machines, func(m *Machine) bool {
		return m.Retirement != nil && m.Retirement.Reason == Replaced && !m.stranded()
	})
	wanted := p.pool.Replicas - count(active, not(p.due))
	wanted = max(min(wanted, p.pool.Replicas+p.surge(active)-present), 0)
	p.allowed = min(wanted, p.room())
	p.refused = wanted - p.allowed

	for range min(p.allowed, maxCreates) {
		p.steps = append(p.steps, Step{Action: Create, Record: Record{
			Revision:     p.want,
			Refresh:      p.pool.Maintenance.Refresh,
			TokenExpires: p.now.Add(p.pool.Timeouts.Token),
		}})
	}
}

// surge is how many machines there may be beyond Replicas. One new node goes
// ahead alone, and none joins a queue for capacity.
func (p *planner) surge(active []*Machine) int {
	switch {
	case slices.ContainsFunc(active, (*Machine).queued):
		return 0
	case p.targetWorks():
		return p.pool.MaxSurge
	case len(active) < p.pool.Replicas || slices.ContainsFunc(active, not(p.outdated)):
		return 0
	}
	return min(p.pool.MaxSurge, 1)
}

func (p *planner) room() int {
	if p.limit == nil {
		return math.MaxInt
	}
	return max(p.limit.Room, 0)
}
