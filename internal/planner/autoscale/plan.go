package autoscale

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Decide plans a snapshot. The context only bounds the time that it takes.
func Decide(ctx context.Context, s Snapshot) (Plan, error) {
	plan, waiting := planWithout(ctx, s, nil)
	if len(waiting) > 0 {
		// Two gangs that each kept a part of their nodes could wait for ever. So the
		// nodes that only a waiting gang counts on stay idle, and go when they are due.
		without, _ := planWithout(ctx, s, waiting)
		if after, changed := s.after(without); changed {
			plan, _ = planWithout(ctx, after, nil)
		}
		for name, size := range plan.Sizes {
			size.Remove = append(size.Remove, without.Sizes[name].Remove...)
			size.Remove = slices.Compact(slices.Sorted(slices.Values(size.Remove)))
			plan.Sizes[name] = size
		}
		plan.Idle, plan.Blocked = without.Idle, without.Blocked
	}
	if err := ctx.Err(); err != nil {
		return Plan{}, fmt.Errorf("cannot plan for %d pending and %d placed pods: %w", len(s.Workload.pending), len(s.Workload.bound), err)
	}
	return plan, nil
}

// planWithout plans as if the skipped gangs did not exist. It also returns the gangs that wait for capacity.
func planWithout(ctx context.Context, s Snapshot, skip map[string]bool) (plan Plan, waiting map[string]bool) {
	m := newModel(ctx, s)
	plan = Plan{Sizes: map[string]Size{}, Idle: map[string]time.Time{}, Blocked: map[string]string{}, Gangs: map[string]Standing{}, Uses: m.uses()}
	single, gangs, members := m.splitGangs(s.Workload, skip, &plan)
	left := m.settle(m.newQueue(single))
	for g, hopeful := range m.hopes() {
		g.standby = max(m.standby(g, hopeful)-g.proposed, 0)
	}
	m.markNeeded(0)
	for _, b := range left {
		reason, message := m.explain(b.pods[0])
		for _, p := range b.pods {
			plan.Unplaced = append(plan.Unplaced, Unplaced{p.Pod, reason, message})
		}
	}

	// Gangs come after single pods, as the scheduler would give those any new node first.
	waiting = map[string]bool{}
	for _, g := range gangs {
		standing := m.placeGang(g, members[g.key], &plan)
		if standing.State == Waiting {
			waiting[g.key] = true
		}
		if _, consumed := plan.Gangs[g.key]; !consumed {
			plan.Gangs[g.key] = standing
		}
	}

	plan.Placed = m.placements()
	m.shrink(&plan, s.Workload.budgets, left)
	for _, g := range m.groups {
		replicas := g.secured() + g.proposed + g.standby - len(g.remove) - m.abandoned(g)
		plan.Sizes[g.Name] = Size{Replicas: min(max(replicas, g.Min), g.Max), Remove: g.remove, Gangs: g.gangs}
	}
	return plan, waiting
}

// after returns the snapshot as it is once a plan's removals have begun.
func (s Snapshot) after(plan Plan) (_ Snapshot, changed bool) {
	s.Groups, s.Nodes = slices.Clone(s.Groups), slices.Clone(s.Nodes)
	for i, g := range s.Groups {
		s.Groups[i].Replicas -= len(plan.Sizes[g.Name].Remove)
	}
	for i, n := range s.Nodes {
		if slices.Contains(plan.Sizes[n.Group].Remove, n.Name) {
			s.Nodes[i].Leaving, changed = true, true
		}
	}
	return s, changed
}

func (m *model) placements() []Placement {
	var placed []Placement
	for _, mv := range m.journal {
		if mv.pod == nil || mv.pod.daemon || mv.pod.standIn {
			continue
		}
		p := Placement{Pod: mv.pod.Pod, Node: mv.node.name, Future: mv.node.source == nil}
		if g := mv.node.group; g != nil {
			p.Group, p.Waiting = g.Name, mv.node.stage == proposed && g.Waiting > 0
		}
		placed = append(placed, p)
	}
	return placed
}

// hopes lists, for each group that is waiting, the moves of the pods that
// could use it and that have neither a registered node nor one of its own arrivals.
func (m *model) hopes() map[*group][]move {
	hopes := map[*group][]move{}
	for _, mv := range m.journal {
		if mv.pod == nil || mv.pod.daemon || mv.node.source != nil {
			continue
		}
		for _, g := range m.groups {
			served := mv.node.group == g && mv.node.stage == arriving
			if g.Waiting > 0 && !served && (!g.hasGPUs() || mv.node.hasGPUs()) {
				hopes[g] = append(hopes[g], mv)
			}
		}
	}
	return hopes
}

// abandoned counts a group's machines that have been trying to join for
// longer than the idle time, and that no pod is waiting for.
func (m *model) abandoned(g *group) int {
	if m.staleNodes || g.BootingSince.IsZero() || m.now.Sub(g.BootingSince) < g.IdleTime {
		return 0
	}
	var count int
	for _, n := range m.nodes {
		if n.group == g && n.stage == arriving && !n.needed {
			count++
		}
	}
	return count
}
