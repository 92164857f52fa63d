package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Stages of a pool that are no machine's.
const (
	// StageControlPlane waits for the tenant API, or for its upgrade.
	StageControlPlane Stage = "ControlPlane"
	// StageRollout is a rollout between two of its steps.
	StageRollout Stage = "Rollout"
	// StageMaintenance waits for a window.
	StageMaintenance Stage = "Maintenance"
	// StageAsleep has released all its machines.
	StageAsleep Stage = "Asleep"
)

// A Report is the state of a pool in words and numbers. It reads the same for
// as long as nothing happens.
type Report struct {
	// Target is the revision of new machines.
	Target Revision
	// Ready and UpToDate count machines that are not leaving.
	Ready, UpToDate int
	// Waiting is how many of the replicas cannot get capacity.
	Waiting int
	// Active is how many machines are not leaving, and Growth how many are to be added.
	Active, Growth int
	// Changes are the replacements still to come.
	Changes []Change
	// Unsettled are the machines that are not Ready, the most telling first.
	Unsettled []Standing
	// Stage is StageReady if the spec is in force, and otherwise what the pool
	// waits for. Message explains it.
	Stage   Stage
	Message string
	// Resizing is true if it waits for nothing but a change of Replicas.
	Resizing bool
}

// A Standing says where one machine is, and why.
type Standing struct {
	Machine string
	Stage   Stage
	Message string
	// Stuck is true if waiting is unlikely to help.
	Stuck bool
}

func (p *planner) report() Report {
	active := p.active()
	r := Report{Target: p.want, Ready: count(active, (*Machine).ready), Active: len(active), Growth: p.allowed}
	if p.pool.Mode == Run && p.reachable {
		queued := count(active, (*Machine).queued)
		r.UpToDate = count(active, not(p.outdated))
		r.Waiting = max(min(queued+p.refused, p.pool.Replicas-len(active)+queued), 0)
		r.Changes = p.changes()
	}
	for _, m := range filter(p.machines, not((*Machine).ready)) {
		if p.reachable || m.leaving() {
			r.Unsettled = append(r.Unsettled, p.standing(m))
		}
	}
	slices.SortStableFunc(r.Unsettled, func(a, b Standing) int { return cmp.Compare(a.rank(), b.rank()) })
	r.Stage, r.Message = p.summarize(r)
	r.Resizing = p.resizing(r)
	if len(r.Changes) > 0 && !p.pool.Maintenance.Open {
		p.wakeAt(p.pool.Maintenance.Opens)
	}
	return r
}

// rank puts what is stuck before what is moving, and a queue last: in a
// rollout it usually waits for one of the others.
func (s Standing) rank() int {
	switch {
	case s.Stuck:
		return 0
	case s.Stage == StageCapacity:
		return 2
	}
	return 1
}

// pending is false for a change that only the Catalog offers, which the spec does not ask for.
func pending(c Change) bool { return c.Due || c.Cause != CauseCatalog }

func (p *planner) resizing(r Report) bool {
	unplanned := func(m *Machine) bool {
		if m.leaving() {
			return m.Retirement == nil || m.Retirement.Reason != ScaledDown && m.Retirement.Reason != Reclaimed
		}
		return m.Proven && !m.ready()
	}
	return r.Stage != StageReady && p.pool.Mode == Run && p.reachable && !p.pool.Upgrading &&
		!slices.ContainsFunc(r.Changes, pending) && !slices.ContainsFunc(p.machines, unplanned) &&
		!slices.ContainsFunc(r.Unsettled, func(s Standing) bool { return s.Stuck })
}

func (p *planner) summarize(r Report) (Stage, string) {
	switch {
	case p.pool.Mode == Hibernate && len(p.machines) == 0 && (len(p.orphans) == 0 || !p.reachable):
		return StageAsleep, "the cluster is hibernating"
	case p.pool.Mode == Run && !p.reachable:
		return StageControlPlane, "waiting for the tenant API; no node is added, replaced or repaired until it answers"
	case len(r.Unsettled) > 0:
		return r.Unsettled[0].Stage, p.explain(r)
	case p.pool.Mode != Run:
		return StageLeaving, "removing what the nodes left behind"
	case p.refused > 0:
		return StageCapacity, "waiting for capacity: " + p.limit.Reason + p.drainFirstNote(r)
	case r.Ready < p.pool.Replicas:
		return StageBoot, "creating VMs"
	case slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Due }):
		return StageRollout, "replacing nodes that are out of date"
	case p.pool.Upgrading && len(p.machines) > 0:
		return StageControlPlane, "nodes are replaced once the control plane has been upgraded"
	case slices.ContainsFunc(r.Changes, pending):
		return StageMaintenance, "nodes are replaced in the maintenance window that opens at " + p.pool.Maintenance.Opens.UTC().Format(time.RFC3339)
	}
	return StageReady, ""
}

func (p *planner) explain(r Report) string {
	first := r.Unsettled[0]
	message := fmt.Sprintf("node %s: %s", first.Machine, first.Message)
	switch {
	case first.Stage == StageCapacity:
		return message + p.drainFirstNote(r)
	case first.Stuck && slices.ContainsFunc(p.active(), p.due) && !p.targetWorks():
		return "the rollout is halted until a new node works: " + message
	}
	return message
}

// drainFirstNote says why a rollout that lacks room does not make some.
func (p *planner) drainFirstNote(r Report) string {
	due := filter(p.active(), p.due)
	switch {
	case len(due) == 0:
		return ""
	case r.Ready < p.pool.Replicas:
		return "; no further node is drained while the pool is short of nodes"
	case !slices.ContainsFunc(due, func(m *Machine) bool { return m.MakesRoom }):
		return "; no node is drained first, as that may not make room (rollout.maxSurge 0 does so regardless)"
	}
	return ""
}

func (p *planner) standing(m *Machine) Standing {
	s := Standing{Machine: m.Name, Stage: m.Stage()}
	note, detail := p.notes[m.Name], m.Instance.Detail
	if m.stranded() {
		s.Stuck = true
		s.Message = fmt.Sprintf("its host %s is down, and its Node and volumes are held until the host returns or an admin fences it", m.Instance.DownHost)
		return s
	}
	if s.Stage == StageLeaving {
		s.Message = "leaving: " + cmp.Or(note, "its VM is being deleted")
		if m.Retirement != nil {
			s.Message = fmt.Sprintf("leaving (%s): %s", m.Retirement.Reason, cmp.Or(note, "its VM is about to go"))
		}
		return s
	}

	s.Message = describe(s.Stage)
	if host := m.Instance.DownHost; host != "" {
		detail = "its host " + host + " is down"
	}
	for _, more := range []string{detail, note} {
		if more != "" {
			s.Message += ": " + more
		}
	}
	s.Stuck = note != "" || detail != "" && s.Stage != StageCapacity
	return s
}

func describe(s Stage) string {
	switch s {
	case StageCapacity:
		return "waiting for capacity"
	case StageBoot:
		return "waiting for the VM to boot"
	case StageJoin:
		return "waiting for it to join"
	case StageNetwork:
		return "waiting for the network (CNI) to make it Ready"
	case StageGPUDriver:
		return "waiting for the GPU driver to advertise its GPUs"
	case StageRestarted:
		return "its VM was restarted"
	default:
		return "it has stopped working"
	}
}

// Some names the first of a list and counts the rest.
func Some(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return fmt.Sprintf("%s (and %d more)", names[0], len(names)-1)
}
