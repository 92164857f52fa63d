package sharing

import (
	"fmt"
	"slices"
)

// obstacle says what forbids a request whatever the host has free, if anything does.
func (p *planner) obstacle(r *request) string {
	t := r.team()
	added := r.gpus
	if r.existing != nil {
		added = nil
		if !r.within() {
			return "one of the group's VMs has found no host"
		}
	}
	if limit := p.exceeded(t, r.gpus, added); limit != nil {
		return limit.Reason
	}
	for _, l := range r.pools {
		if l.yielded && r.gang {
			return "its idle nodes are going to others first"
		}
		for _, a := range r.gpus {
			if l.NeverBorrows && t.never[a.of]+a.n > t.guarantee[a.of] {
				return fmt.Sprintf("gpuBorrowing is Never, and namespace %s is guaranteed %d of %s: allow borrowing, or ask the platform's admin for more",
					l.Team, t.guarantee[a.of], p.models[a.of].name)
			}
		}
	}
	return ""
}

// exceeded returns a limit on any of these models that the team would be over
// with the added GPUs, or nil.
func (p *planner) exceeded(t *team, models, added []amount) *Limit {
	for i, limit := range t.limits {
		total, applies := 0, false
		for of, m := range p.models {
			if limit.Model == "" || limit.Model == m.name {
				total, applies = total+t.capped[of]+count(added, of), applies || count(models, of) > 0
			}
		}
		if applies && total > limit.Max {
			return &t.limits[i]
		}
	}
	return nil
}

// keepOffHeldHosts sees that no VM gets a GPU behind the plan's back. The host's
// scheduler would give one to a VM that it has refused so far, as soon as it is free.
func (p *planner) keepOffHeldHosts() {
	var held []string
	for _, h := range p.hosts {
		if h.held {
			held = append(held, h.Name)
		}
	}
	for i := range p.plan.Grants {
		if g := &p.plan.Grants[i]; g.Steer {
			g.Avoid = slices.DeleteFunc(slices.Clone(held), func(name string) bool { return name == g.Host })
		}
	}

	for _, m := range slices.Backward(p.machines) {
		if m.pool == nil || m.Refusal == 0 || m.Leaving || m.taken {
			continue
		}
		if p.exceeded(m.team, m.gpus, nil) != nil {
			p.withdraw(m, OverLimit)
		} else if m.Refusal == Unschedulable && slices.ContainsFunc(m.pool.hosts, m.couldTakeHeldGPUs(p)) {
			p.withdraw(m, Requeued)
		}
	}
}

// withdraw reclaims a machine that has no host, and so needs no notice.
func (p *planner) withdraw(m *machine, cause Cause) {
	m.team.capped.add(m.gpus, -1)
	p.plan.Reclaims = append(p.plan.Reclaims, Reclaim{Machine: m.Key, Deadline: p.now, Cause: cause})
}

// couldTakeHeldGPUs leaves out the host that the machine was granted. Withdrawn
// for that one, it would only be granted again.
func (m *machine) couldTakeHeldGPUs(p *planner) func(*host) bool {
	return func(h *host) bool {
		return m.pool.shared && h.held && h.Name != m.Host && !slices.Contains(m.Avoids, h.Name) && h.GPUs[p.models[m.gpus[0].of].name] > 0
	}
}
