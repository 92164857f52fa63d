package rollout

import "time"

// A Forecast is what will have happened to a pool's machines once its spec is in force.
type Forecast struct {
	// Changes are the machines to be replaced.
	Changes []Change
	// Removed go without a replacement, and Added is how many come without a predecessor.
	Removed []string
	Added   int
	// Surge is the most machines that will exist beyond Replicas.
	Surge int
}

// Foresee tells where Plan leads if nothing fails on the way.
func Foresee(s Snapshot, now time.Time) Forecast {
	p := newPlanner(s, Memory{}, now)
	p.want = p.target()
	staying := p.active()
	if s.Pool.Mode != Run {
		p.pool.Replicas = 0
		for _, m := range staying {
			p.retire(m, Removed, "")
		}
	}
	p.retireRequested()
	p.shrink()
	// Of those that are due, the oldest go first, and so without a replacement.
	due := filter(p.active(), p.due)
	for _, m := range due[:max(len(p.active())-p.pool.Replicas, 0)] {
		p.retire(m, ScaledDown, "")
	}

	f := Forecast{Changes: p.changes(), Added: p.pool.Replicas - len(p.active())}
	f.Surge = min(p.pool.MaxSurge, count(p.active(), p.outdated))
	for _, m := range filter(staying, (*Machine).leaving) {
		f.Removed = append(f.Removed, m.Name)
	}
	return f
}
