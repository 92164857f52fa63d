package sharing

import (
	"cmp"
	"slices"
	"time"
)

// A victim is a machine that makes way for a request.
type victim struct {
	*machine
	// cause is empty if it is only asked to go.
	cause    Cause
	claimant string
	readyAt  time.Time
}

// How much a machine's going costs its team.
const (
	idleCost = iota
	unusedCost
	busyCost
)

func (p *planner) costOf(m *machine) int {
	switch {
	case p.wouldGo(m):
		return idleCost
	case m.Unused:
		return unusedCost
	}
	return busyCost
}

// wouldGo reports whether a machine goes without a reclaim. One that has had a
// notice's time to do so is no longer believed.
func (p *planner) wouldGo(m *machine) bool {
	if !m.Yielding.IsZero() {
		return m.Yielding.Add(p.models[m.gpus[0].of].Notice).After(p.now)
	}
	return !m.Spare.IsZero() && !m.Spare.After(p.now)
}

// orderMachines sorts the machines that could go: idle ones, then those of the
// team that borrows most. Priorities and work decide only within a team, because
// the team itself states them.
func (p *planner) orderMachines() {
	type entry struct {
		*machine
		cost, borrowed int
		work           float64
	}
	p.protect()
	var all []*entry
	work := p.workAtStake()
	for _, h := range p.hosts {
		for _, m := range h.machines {
			all = append(all, &entry{machine: m, cost: p.costOf(m), work: work(m)})
		}
	}
	slices.SortFunc(all, func(a, b *entry) int {
		return cmp.Or(a.cost-b.cost, cmp.Compare(a.pool.Priority, b.pool.Priority), cmp.Compare(a.work, b.work), cmp.Compare(a.Job, b.Job), cmp.Compare(a.Key, b.Key))
	})
	for _, e := range all {
		e.borrowed = e.team.reclaimable(e.gpus[0].of)
		if !e.protected {
			e.team.keeping.add(e.gpus, -1)
		}
	}
	slices.SortFunc(all, func(a, b *entry) int {
		return cmp.Or(a.cost-b.cost, b.borrowed-a.borrowed, b.Started.Compare(a.Started), cmp.Compare(a.Key, b.Key))
	})
	for i, e := range all {
		e.order = i
		copy(e.team.keeping, e.team.held)
		// Its pool is about to ask for more than it does now.
		e.pool.yielded = e.pool.yielded || !e.Leaving && !e.Yielding.IsZero() && e.cost == idleCost
	}
	for _, h := range p.hosts {
		slices.SortFunc(h.machines, func(a, b *machine) int { return a.order - b.order })
	}
}

// protect marks the nodes of pools that never borrow, the oldest first and only
// as far as the guarantee goes. A team cannot keep a loan by changing that setting.
func (p *planner) protect() {
	for _, m := range p.machines {
		if m.pool == nil || !m.pool.NeverBorrows || m.Doomed || m.Refusal != 0 {
			continue
		}
		t := m.team
		m.protected = !slices.ContainsFunc(m.gpus, func(a amount) bool { return t.never[a.of]+a.n > t.guarantee[a.of] })
		t.never.add(m.gpus, 1)
	}
}

// workAtStake returns the GPU time that is lost with a machine. A job that spans
// nodes is lost whole with the first of them, and costs nothing more after that.
func (p *planner) workAtStake() func(*machine) float64 {
	type job struct {
		team *team
		name string
	}
	own := func(m *machine) float64 {
		return float64(m.gpus[0].n) * p.now.Sub(later(m.Started, m.BusySince)).Seconds()
	}
	work, broken := map[job]float64{}, map[job]bool{}
	for _, m := range p.machines {
		if j := (job{m.team, m.Job}); m.Job != "" {
			work[j], broken[j] = work[j]+own(m), broken[j] || m.Doomed
		}
	}
	return func(m *machine) float64 {
		switch j := (job{m.team, m.Job}); {
		case m.Job == "":
			return own(m)
		case broken[j]:
			return 0
		default:
			return work[j]
		}
	}
}

// A price compares sets of victims.
type price struct {
	wait time.Duration
	// busy counts the GPUs whose work is lost, and reclaimed all that are taken by force.
	busy, reclaimed int
	// order is that of the dearest victim.
	order int
}

func (a price) less(b price) bool {
	return cmp.Or(cmp.Compare(a.wait, b.wait), a.busy-b.busy, a.reclaimed-b.reclaimed, a.order-b.order) < 0
}

// makeRoom clears the one host on which that costs least for a node, and returns it.
func (p *planner) makeRoom(r *request, l *pool, allowed rights, found *outcome) *host {
	var (
		best            *host
		lowest          price
		chosen, victims []victim
	)
	room := p.newSums()
	for _, h := range l.hosts {
		if !allowed.wait && !h.freeAt.IsZero() {
			continue
		}
		if victims = p.victimsOn(h, r, l, allowed, room, victims[:0]); len(victims) == 0 {
			continue
		}
		if cost := p.priceOf(victims); best == nil || cost.less(lowest) {
			best, lowest, chosen = h, cost, append(chosen[:0], victims...)
		}
	}
	for _, v := range chosen {
		for _, a := range v.size {
			p.change(&best.freeing[a.of], a.n)
		}
		for _, a := range v.gpus {
			p.change(&v.team.keeping[a.of], -a.n)
		}
		v.taken = true
		p.undo = append(p.undo, func() { v.taken = false })
		found.victims, found.readyAt = append(found.victims, v), later(found.readyAt, v.readyAt)
	}
	return best
}

func (p *planner) priceOf(victims []victim) (total price) {
	for _, v := range victims {
		if v.readyAt.After(p.now) {
			total.wait = max(total.wait, v.readyAt.Sub(p.now))
		}
		total.order = max(total.order, v.order)
		if v.cause != "" {
			total.reclaimed += v.gpus[0].n
			if !v.Unused {
				total.busy += v.gpus[0].n
			}
		}
	}
	return total
}

// victimsOn appends the machines whose going makes room for a node on a host,
// or none if that cannot be done. room is scratch space.
func (p *planner) victimsOn(h *host, r *request, l *pool, allowed rights, room sums, victims []victim) []victim {
	for _, a := range l.size {
		room[a.of] = h.free[a.of] + h.freeing[a.of]
	}
	machines := h.machines
	if allowed.wait {
		machines = slices.Clone(machines)
		slices.SortStableFunc(machines, func(a, b *machine) int {
			return later(p.readyAt(a, allowed), p.now).Compare(later(p.readyAt(b, allowed), p.now))
		})
	}
	for _, m := range machines {
		if v, ok := p.asVictim(m, r, l, allowed, room); ok {
			victims = append(victims, v)
			m.team.keeping.add(m.gpus, -1)
			if room.add(m.size, 1); covers(room, nil, l.size) {
				break
			}
		}
	}
	for _, v := range victims {
		v.team.keeping.add(v.gpus, 1)
	}
	if !covers(room, nil, l.size) {
		return victims[:0]
	}
	// A large victim may have made smaller ones before it needless.
	for i := len(victims) - 2; i >= 0; i-- {
		if room.add(victims[i].size, -1); covers(room, nil, l.size) {
			victims = slices.Delete(victims, i, i+1)
		} else {
			room.add(victims[i].size, 1)
		}
	}
	return victims
}

// asVictim reports whether a machine may make way for a node, and how.
func (p *planner) asVictim(m *machine, r *request, l *pool, allowed rights, room sums) (victim, bool) {
	if m.taken {
		return victim{}, false
	}
	// Each model counts on its own: a machine must hold one of which the host has too few.
	lacking := slices.IndexFunc(l.gpus, func(a amount) bool {
		return room[a.of] < a.n && slices.ContainsFunc(m.gpus, func(b amount) bool { return b.of == a.of })
	})
	if lacking < 0 {
		return victim{}, false
	}
	own := m.team == l.team
	// A pool's idle nodes may be the rest of a gang that is being served.
	needed := !m.Leaving && (m.pool.served || slices.Contains(r.pools, m.pool)) || own && r.reservation
	if allowed.idle && !needed && p.wouldGo(m) {
		return victim{machine: m, readyAt: allowed.notBefore}, allowed.wait || !allowed.notBefore.After(p.now)
	}

	model := l.gpus[lacking].of
	borrowed := m.team.reclaimable(model)
	if allowed.cause == "" || own || m.protected || borrowed <= 0 || allowed.cause == ForFairShare && len(p.models[model].Guarantees) == 0 {
		return victim{}, false
	}
	if allowed.fairer && borrowed-count(m.gpus, model) < l.team.borrowed(model)+count(r.gpus, model) {
		return victim{}, false
	}
	readyAt := p.readyAt(m, allowed)
	return victim{m, allowed.cause, l.Key, readyAt}, allowed.wait || !readyAt.After(p.now)
}

// readyAt is when a machine may first be reclaimed.
func (p *planner) readyAt(m *machine, allowed rights) time.Time {
	switch policy := &p.models[m.gpus[0].of]; {
	case allowed.cause == ForFairShare:
		return m.Started.Add(policy.LoanTerm)
	case m.Unused:
		return allowed.notBefore
	default:
		return later(m.Started.Add(policy.MinRuntime), allowed.notBefore)
	}
}

func count(gpus []amount, model int) int {
	for _, a := range gpus {
		if a.of == model {
			return a.n
		}
	}
	return 0
}
