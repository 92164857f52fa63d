package sharing

import (
	"cmp"
	"slices"
)

// inForce adds reservations to their teams' guarantees, and returns those. One takes
// effect early enough for the last loan before it to have its minimum runtime.
func (p *planner) inForce(all []Reservation) (reservations []Reservation) {
	for _, r := range all {
		i, known := p.modelNamed(r.Model)
		if !known || p.passed(r.End) || !p.passed(r.Start.Add(-p.models[i].MinRuntime-p.models[i].Notice-Drain)) {
			continue
		}
		t := p.team(r.Team)
		t.guarantee[i], t.reserved = t.guarantee[i]+r.Count, true
		reservations = append(reservations, r)
	}
	slices.SortFunc(reservations, func(a, b Reservation) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.Name, b.Name)) })
	return reservations
}

// reserve keeps free what a team does not use of a reservation, in places that
// fit its largest nodes where it can.
func (p *planner) reserve(r Reservation) {
	model, _ := p.modelNamed(r.Model)
	t := p.team(r.Team)
	shapes := []Pool{{Team: r.Team, GPUs: GPUs{r.Model: 1}}}
	for _, l := range t.pools {
		if len(l.gpus) == 1 && l.gpus[0].of == model {
			shapes = slices.Insert(shapes, len(shapes)-1, Pool{Team: r.Team, GPUs: l.GPUs, Memory: l.Memory, Selector: l.Selector})
		}
	}
	slices.SortStableFunc(shapes, func(a, b Pool) int { return b.GPUs[r.Model] - a.GPUs[r.Model] })

	left, notice := min(r.Count, -t.borrowed(model)), r.Start.Add(-p.models[model].Notice-Drain)
	for _, shape := range shapes {
		l := p.newPool(&shape)
		l.since = notice
		for left >= l.gpus[0].n {
			request := &request{nodes: []*pool{l}, gpus: l.gpus, reservation: true}
			var found *outcome
			for _, allowed := range p.ownersRights(l, ForReservation) {
				allowed.notBefore = notice
				if found = p.try(request, allowed); found != nil {
					break
				}
			}
			if found == nil {
				break
			}
			p.commit(request, found)
			left -= l.gpus[0].n
		}
	}
	if left > 0 {
		p.plan.Shortfalls[r.Name] = left
	}
}
