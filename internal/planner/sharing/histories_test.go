package sharing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// A referee watches one history.
type referee struct {
	*world
	// owed is when each pool must have the GPUs that were reclaimed for its guarantee.
	owed map[string]time.Time
	// owning and starving are since when a pool or a team has been waiting in that way.
	owning, starving map[string]time.Time
	seen             map[string]int
	log              []string
}

func TestSeededHistories(t *testing.T) {
	const histories, length = 2000, 4 * time.Hour
	seen := map[string]int{}
	for seed := range uint64(histories) {
		r := &referee{randomWorld(t, seed), map[string]time.Time{}, map[string]time.Time{}, map[string]time.Time{}, seen, nil}
		for r.Now.Sub(start) < length && !t.Failed() {
			r.step(r.checkPlan)
			r.checkHosts()
			r.checkWaits()
		}
		if t.Failed() {
			t.Fatalf("seed %d, with %v on %v:\n%s", seed, r.Models, r.Hosts, strings.Join(r.log[max(len(r.log)-8, 0):], "\n"))
		}
	}
	t.Log(seen)
	for _, event := range []string{string(ForOwner), string(ForFairShare), "release", "gang", "starving"} {
		if seen[event] < 100 {
			t.Errorf("the histories hold only %d of %s, too few to show anything", seen[event], event)
		}
	}
}

func (r *referee) checkPlan(plan Plan) {
	r.seen["release"] += len(plan.Releases)
	if len(plan.Grants)+len(plan.Reclaims)+len(plan.Releases) > 0 {
		r.log = append(r.log, fmt.Sprint(r.Now.Sub(start), ": ", summary(plan)))
	}
	lost := map[string]int{}
	for _, reclaim := range plan.Reclaims {
		r.seen[string(reclaim.Cause)]++
		m := r.machine(reclaim.Machine)
		model, ran := modelOf(m.GPUs), r.Now.Sub(m.Started)
		switch claimant := r.pool(reclaim.For); {
		case m.Pool == "":
			r.t.Errorf("%s is not ours, and is reclaimed", m.Key)
		case r.borrowed(m.Team, model)-lost[m.Team+model] <= 0:
			r.t.Errorf("%s is reclaimed within its team's guarantee", m.Key)
		case claimant.Team == m.Team || modelOf(claimant.GPUs) != model || r.missing(claimant) <= 0:
			r.t.Errorf("%s is reclaimed for %s, which has no use for it", m.Key, claimant.Key)
		// These two rule out a loop: one kind of reclaim ends a loan and starts none, and the other waits a term.
		case reclaim.Cause == ForOwner && r.borrowed(claimant.Team, model)+claimant.GPUs[model] > 0:
			r.t.Errorf("%s is reclaimed for %s, which would only borrow it", m.Key, claimant.Key)
		case reclaim.Cause == ForFairShare && ran < loanTerm, !m.Unused && ran < minRuntime:
			r.t.Errorf("%s is reclaimed after only %s", m.Key, ran)
		case reclaim.Cause == ForOwner:
			r.owed[claimant.Key] = reclaim.Deadline.Add(Drain)
		}
		lost[m.Team+model] += m.GPUs[model]
	}
	r.checkGrants(plan)
	if r.uniform {
		r.checkNoSurplus(plan)
	}
}

// checkGrants holds each pool's new VMs to whole gangs.
func (r *referee) checkGrants(plan Plan) {
	granted := map[string]int{}
	for _, g := range plan.Grants {
		granted[g.Pool]++
		delete(r.owed, g.Pool)
		delete(r.owning, g.Pool)
		delete(r.starving, r.pool(g.Pool).Team+modelOf(r.pool(g.Pool).GPUs))
	}
	for key, n := range granted {
		left := r.missing(r.pool(key)) - n
		for _, g := range slices.Backward(r.pool(key).Gangs) {
			if left == 0 {
				r.seen["gang"]++
				break
			}
			if left -= g.Nodes; left < 0 {
				r.t.Errorf("%s is granted a part of gang %s", key, g.Key)
			}
		}
	}
}

// checkNoSurplus has every GPU that is reclaimed be one that somebody lacks.
func (r *referee) checkNoSurplus(plan Plan) {
	for model := range r.Models {
		coming, wanted := -r.sum(model, func(m *Machine) bool { return !m.Doomed }), 0
		reclaimed := r.sum(model, func(m *Machine) bool {
			return slices.ContainsFunc(plan.Reclaims, func(c Reclaim) bool { return c.Machine == m.Key })
		})
		for _, h := range r.Hosts {
			coming += h.GPUs[model]
		}
		for i := range r.Pools {
			wanted += r.missing(&r.Pools[i]) * r.Pools[i].GPUs[model]
		}
		if reclaimed > 0 && coming+reclaimed > wanted {
			r.t.Errorf("%d GPUs are reclaimed, though %d are coming free and only %d are wanted", reclaimed, coming, wanted)
		}
	}
}

func (r *referee) checkHosts() {
	total := 0
	for model := range r.Models {
		for _, h := range r.Hosts {
			if used := r.sum(model, func(m *Machine) bool { return m.Host == h.Name }); used > h.GPUs[model] {
				r.t.Errorf("%s has %d of %s in use", h.Name, used, model)
			}
		}
		total += r.sum(model, func(m *Machine) bool { return m.Team == "t0" })
	}
	if limits := r.Limits["t0"]; len(limits) > 0 && total > limits[0].Max {
		r.t.Errorf("t0 has %d GPUs, over its cap", total)
	}
}

func (r *referee) checkWaits() {
	for i := range r.Pools {
		l := &r.Pools[i]
		model, waits := modelOf(l.GPUs), r.missing(l) > 0
		demand, largest := 0, 1
		for j := range r.Pools {
			if other := &r.Pools[j]; other.Team == l.Team {
				demand += r.missing(other) * other.GPUs[model]
				for _, g := range other.Gangs {
					largest = max(largest, g.Nodes*other.GPUs[model])
				}
			}
		}
		owner := waits && r.borrowed(l.Team, model)+demand <= 0
		if due, owed := r.owed[l.Key]; owed && !owner {
			delete(r.owed, l.Key)
		} else if owed && r.Now.After(due) {
			r.t.Errorf("%s did not get the GPUs that were reclaimed for it", l.Key)
		}
		if !r.uniform {
			continue
		}
		if r.lasted(r.owning, l.Key, owner) > minRuntime+notice+Drain {
			r.t.Errorf("%s is within its guarantee, and still waits", l.Key)
		}
		lent := 0
		for team := range 4 {
			lent += max(r.borrowed(fmt.Sprint("t", team), model), 0)
		}
		// It waits a term, and at worst another for each team that has waited longer.
		starved := r.lasted(r.starving, l.Team+model, demand > 0 && r.borrowed(l.Team, model) <= 0 && lent >= largest)
		if starved == loanTerm {
			r.seen["starving"]++
		}
		if starved > 4*(loanTerm+notice+Drain) {
			r.t.Errorf("%s starves while others borrow", l.Team)
		}
	}
}

func (r *referee) lasted(since map[string]time.Time, key string, holds bool) time.Duration {
	if !holds {
		delete(since, key)
		return 0
	}
	if since[key].IsZero() {
		since[key] = r.Now
	}
	return r.Now.Sub(since[key])
}
