package sharing

import (
	"slices"
	"time"
)

// Decide plans a snapshot, and does not change it.
func Decide(s Snapshot) Plan {
	p := newPlanner(s)
	reservations := p.inForce(s.Reservations)
	p.orderMachines()
	p.enqueue()

	p.serveLine(reservedClass)
	for _, r := range reservations {
		p.reserve(r)
	}
	p.serveLine(surgeClass)
	p.keepOffHeldHosts()
	if len(p.plan.Waits) > 0 || len(reservations) > 0 {
		p.wakeWhenMachinesAge()
	}
	return p.plan
}

// serveLine serves requests up to a class, each time the one that ranks first.
func (p *planner) serveLine(last class) {
	for _, l := range p.pools {
		p.rerank(l)
	}
	for {
		var first *pool
		for _, l := range p.pools {
			if l.rank.class <= last && (first == nil || l.rank.before(&first.rank)) {
				first = l
			}
		}
		if first == nil {
			return
		}
		p.serve(first)
		for _, l := range first.team.pools {
			p.rerank(l)
		}
	}
}

// serve grants a pool's next request, keeps GPUs for it, or ends the pool's turn.
func (p *planner) serve(l *pool) {
	r := l.queue[0]
	if obstacle := p.obstacle(r); obstacle != "" {
		p.refuse(r, obstacle, false)
		return
	}
	var found *outcome
	for _, rights := range p.rightsOf(l, r) {
		if found = p.try(r, rights); found != nil {
			break
		}
	}
	switch {
	case found != nil:
		p.commit(r, found)
	case l.promised > 0:
		l.promised, l.earmarked = 0, 0 // It is not enough after all. The request takes its usual place.
	case r.waitsOnHost(p):
		p.commit(r, &outcome{hosts: []*host{nil}})
	default:
		p.refuse(r, p.explain(r), true)
	}
}

// rightsOf lists what a request may take, the gentlest first.
func (p *planner) rightsOf(l *pool, r *request) []rights {
	switch {
	case r.surge:
		return []rights{{}}
	case l.promised > 0:
		return []rights{{freeing: true}}
	case r.within():
		return p.ownersRights(l, ForOwner)
	}
	all := []rights{{freeing: true, idle: true, cause: ForFairShare, fairer: true}}
	if p.starved(l) {
		all = append(all, rights{freeing: true, idle: true, cause: ForFairShare}, rights{freeing: true, idle: true, cause: ForFairShare, wait: true})
	}
	return all
}

// ownersRights stop counting on idle nodes once the owner has waited for a
// notice, since a tenant can make a node look idle and then keep it.
func (p *planner) ownersRights(l *pool, cause Cause) []rights {
	all := []rights{{freeing: true, idle: true, cause: cause}, {freeing: true, idle: true, cause: cause, wait: true}}
	if !l.since.IsZero() && p.passed(l.since.Add(p.models[l.gpus[0].of].Notice)) {
		return slices.Insert(all, 0, rights{freeing: true, cause: cause})
	}
	return all
}

// commit carries out what try found.
func (p *planner) commit(r *request, found *outcome) {
	p.undo = nil
	if p.passed(found.readyAt) {
		for _, v := range found.victims {
			p.evict(v)
		}
	}
	// A pool's new VMs count towards its requests in order, so a gang cannot overtake.
	granted := !found.waits && !(r.gang && slices.ContainsFunc(r.nodes, func(l *pool) bool { return l.holding }))
	for i, l := range r.nodes {
		h := found.hosts[i]
		l.team.held.add(l.gpus, 1)
		l.served, l.promised, l.earmarked = true, max(l.promised-l.gpus[0].n, 0), max(l.earmarked-l.gpus[0].n, 0)
		if l.NeverBorrows {
			l.team.never.add(l.gpus, 1)
		}
		if r.existing == nil && !r.reservation {
			l.team.capped.add(l.gpus, 1)
		}
		switch {
		case !granted || r.reservation:
			l.holding, h.held = true, h.held || l.shared
		case r.existing == nil && h == nil:
			p.plan.Grants = append(p.plan.Grants, Grant{Pool: l.Key})
		case r.existing == nil:
			p.plan.Grants = append(p.plan.Grants, Grant{Pool: l.Key, Host: h.Name, Steer: l.shared || r.gang})
		}
	}
	if m := r.existing; m != nil {
		if m.taken = true; slices.Contains(m.Avoids, found.hosts[0].Name) {
			p.withdraw(m, Requeued)
		}
	}
	for _, l := range r.pools {
		if l.queue = l.queue[1:]; !granted {
			p.wait(l, p.explainHold(found), true)
		}
	}
	for _, l := range r.nodes {
		if w := p.plan.Waits[l.Key]; !granted && !r.reservation && !found.readyAt.After(p.now) {
			w.kept, w.keptSince = w.kept+l.gpus[0].n, l.promisedSince
			p.plan.Waits[l.Key] = w
		}
	}
}

func (p *planner) evict(v victim) {
	switch {
	case v.cause != "":
		notice := p.models[v.gpus[0].of].Notice
		p.plan.Reclaims = append(p.plan.Reclaims, Reclaim{Machine: v.Key, For: v.claimant, Deadline: p.now.Add(notice), Cause: v.cause})
	case v.Yielding.IsZero():
		p.plan.Releases = append(p.plan.Releases, v.Key)
		v.pool.yielded = true
	}
}

// refuse ends the turn of a request's pools: what they ask for next cannot overtake it.
func (p *planner) refuse(r *request, message string, inLine bool) {
	for _, l := range r.pools {
		l.queue = nil
		p.wait(l, message, inLine)
	}
}

// wait records the first thing that a pool waits for.
func (p *planner) wait(l *pool, message string, inLine bool) {
	if _, known := p.plan.Waits[l.Key]; known {
		return
	}
	w := Wait{Message: message}
	if m := &p.models[l.gpus[0].of]; inLine {
		m.line++
		w.Position = m.line
	}
	p.plan.Waits[l.Key] = w
}

// passed is true if the time has come. Otherwise it asks for a plan then.
func (p *planner) passed(t time.Time) bool {
	p.wakeAt(t)
	return !t.After(p.now)
}

func (p *planner) wakeWhenMachinesAge() {
	for _, m := range p.machines {
		policy := &p.models[m.gpus[0].of]
		p.wakeAt(m.Spare)
		p.wakeAt(m.Yielding.Add(policy.Notice))
		if len(policy.Guarantees) > 0 {
			p.wakeAt(m.Started.Add(policy.LoanTerm))
		}
	}
}
