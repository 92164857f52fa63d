package autoscale

import (
	"context"
	"fmt"
	"time"
)

// Decide plans a snapshot. The context only bounds the time that it takes.
func Decide(ctx context.Context, s Snapshot) (Plan, error) {
	plan := Plan{Sizes: map[string]Size{}, Idle: map[string]time.Time{}, Blocked: map[string]string{}}
	m := newModel(ctx, s)
	pending := m.newQueue(m.residents(s.Workload.pending))
	left := m.settle(pending)
	for g, hopeful := range m.hopes() {
		g.standby = m.standby(g, hopeful)
	}

	m.markNeeded(0)
	plan.Placed = m.placements()
	for _, b := range left {
		reason, message := m.explain(b.pods[0])
		for _, p := range b.pods {
			plan.Unplaced = append(plan.Unplaced, Unplaced{p.Pod, reason, message})
		}
	}
	m.shrink(&plan, s.Workload.budgets, left)
	for _, g := range m.groups {
		replicas := g.secured() + max(g.proposed, g.standby) - len(g.remove) - m.abandoned(g)
		plan.Sizes[g.Name] = Size{Replicas: min(max(replicas, g.Min), g.Max), Remove: g.remove}
	}
	if err := ctx.Err(); err != nil {
		return Plan{}, fmt.Errorf("cannot plan for %d pending and %d placed pods: %w", len(s.Workload.pending), len(s.Workload.bound), err)
	}
	return plan, nil
}

func (m *model) placements() []Placement {
	var placed []Placement
	for _, mv := range m.journal {
		if mv.pod == nil || mv.pod.daemon {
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
	if g.BootingSince.IsZero() || m.now.Sub(g.BootingSince) < g.IdleTime {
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
