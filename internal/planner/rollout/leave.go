package rollout

import (
	"fmt"
	"slices"
	"time"
)

const (
	// A drain is looked at again after a quarter of the time it has taken so
	// far, within these bounds.
	minDrainPoll = time.Second
	maxDrainPoll = 30 * time.Second
	// removalGrace is how long a pool that is being removed waits for a tenant
	// API that does not answer.
	removalGrace = 30 * time.Second
)

// retireRequested retires the machines that the host or the autoscaler wants gone.
func (p *planner) retireRequested() {
	p.evacuate()
	for _, m := range p.active() {
		if slices.Contains(p.pool.Unwanted, m.Name) {
			p.retire(m, ScaledDown, "the autoscaler no longer needs it")
		}
	}
}

// evacuate retires the machines that hold up a host drain. One that is
// already leaving is retired anew, because its drain now needs a deadline.
func (p *planner) evacuate() {
	limit := p.pool.Timeouts.Migration
	for _, m := range p.machines {
		switch migrating := m.Instance.Migrating; {
		case m.Instance.Evacuating, migrating && p.pool.NoMigration:
			p.retireFor(m, Evacuated, "its host is being drained and it cannot migrate")
		case migrating && p.waited(m.Name, "migration", limit):
			p.retireFor(m, Evacuated, fmt.Sprintf("its host is being drained and it did not migrate within %s", limit))
		}
	}
}

func (p *planner) retireAll() {
	for _, m := range p.machines {
		switch p.pool.Mode {
		case Hibernate:
			p.retireFor(m, Hibernated, "the cluster is going to sleep")
		case Remove:
			p.retireFor(m, Removed, "its pool is being removed")
		case Run, Teardown:
		}
	}
}

func (p *planner) retireFor(m *Machine, reason Reason, why string) {
	if !m.Deleting && (m.Retirement == nil || m.Retirement.Reason != reason && m.Retirement.Reason != Reclaimed) {
		p.retire(m, reason, why)
	}
}

// removeRetired takes each retired machine one step further.
func (p *planner) removeRetired() {
	for _, m := range p.machines {
		if m.Deleting || m.Retirement == nil && p.pool.Mode != Teardown {
			continue
		}
		if mayDelete, why := p.mayDelete(m); mayDelete {
			m.Deleting = true
			p.do(Delete, m, why)
		} else {
			p.notes[m.Name] = why
		}
	}
}

// mayDelete decides whether the VM can be deleted. If not, it says what it waits
// for. If so, it says what it gave up waiting for, if anything.
func (p *planner) mayDelete(m *Machine) (bool, string) {
	if p.skipsTenant(m) {
		return true, ""
	}
	if m.Retirement.Reason == Reclaimed {
		return p.mayDeleteReclaimed(m)
	}
	limit := p.drainLimit(m.Retirement.Reason)
	expired := p.drainExpired(m, limit)
	if !p.reachable && (!expired || !mustFinish(m.Retirement.Reason)) {
		return false, "it cannot be drained while the tenant API does not answer"
	}
	if m.Instance.State != Running || m.restarted() || p.kubeletDead(m) {
		return true, ""
	}

	if why := p.waitForJobs(m); why != "" {
		return false, why
	}
	if !p.reachable || m.Node != nil && (!m.Node.Cordoned || len(m.Node.Pods) > 0) {
		if expired {
			return true, fmt.Sprintf("its drain did not finish within %s", limit)
		}
		return false, p.drain(m)
	}
	if m.Instance.HasVolumes || m.Node != nil && m.Node.HasVolumes {
		if p.waited(m.Name, "detach", p.pool.Timeouts.Detach) {
			return true, fmt.Sprintf("its volumes did not detach within %s", p.pool.Timeouts.Detach)
		}
		p.poll(m)
		return false, "its volumes are detaching"
	}
	return true, ""
}

// waitForJobs keeps a replaced node, and all its pods, for the jobs on it. It says so if it does.
func (p *planner) waitForJobs(m *Machine) string {
	until := m.Retirement.At.Add(p.pool.WaitForJobs)
	if m.Retirement.Reason != Replaced || m.Node == nil || len(m.Node.Jobs) == 0 || p.passed(until) {
		return ""
	}
	if !m.Node.Cordoned {
		p.do(Cordon, m, "")
	}
	p.poll(m)
	return fmt.Sprintf("it waits for pod %s to finish, until %s", Some(m.Node.Jobs), until.UTC().Format(time.RFC3339))
}

// kubeletDead is true if nothing on the node would answer an eviction. A node
// that was healthy when it was retired gets time to come back.
func (p *planner) kubeletDead(m *Machine) bool {
	if m.Node == nil || m.Node.Ready {
		return false
	}
	return !m.Proven || m.Retirement.Reason == Failed || m.Node.LostInMigration || m.Revision.CA != p.pool.Offer.CA ||
		p.waited(m.Name, "return", p.pool.Timeouts.Unready)
}

func (p *planner) drain(m *Machine) string {
	action := Drain
	if r := m.Retirement; r.Reason == Hibernated || r.Reason == Reclaimed && p.passed(r.Deadline) {
		action = Stop
	}
	p.do(action, m, "")
	p.poll(m)

	if len(m.Node.Pods) == 0 {
		return "it is being drained"
	}
	why := fmt.Sprintf("its drain waits for pod %s to stop or for its PodDisruptionBudget", Some(m.Node.Pods))
	if p.waitsForRoom(m) {
		why += ", with no timeout while " + p.pool.NoRoom
	}
	return why
}

// poll asks for another look at a leaving machine, whose pods and attachments are not watched.
func (p *planner) poll(m *Machine) {
	p.wakeAt(p.now.Add(min(max(p.now.Sub(m.Retirement.At)/4, minDrainPoll), maxDrainPoll)))
}

// mustFinish is true where more than the pool's own users wait for a machine to
// go. No disruption budget and no broken tenant may hold that up for ever.
func mustFinish(reason Reason) bool {
	return reason == Evacuated || reason == Hibernated || reason == Removed
}

func (p *planner) drainLimit(reason Reason) time.Duration {
	chosen, bound := p.pool.DrainTimeout, p.pool.Timeouts.Evacuation
	switch {
	case reason == Replaced && chosen > 0:
		return p.pool.WaitForJobs + chosen
	case !mustFinish(reason):
		return chosen
	case chosen == 0:
		return bound
	case reason == Removed:
		return chosen
	}
	return min(chosen, bound)
}

// drainExpired reports whether a drain has used up its limit. The default limit
// for a pool's removal only counts the time in which its pods had somewhere to go.
func (p *planner) drainExpired(m *Machine, limit time.Duration) bool {
	if p.pool.Mode == Remove && p.pool.DrainTimeout == 0 {
		return !p.waitsForRoom(m) && p.waited(m.Name, "drain", limit)
	}
	return limit > 0 && p.passed(m.Retirement.At.Add(limit))
}

// waitsForRoom is true of a node that its pool's removal must not take by force.
// A host drain still does.
func (p *planner) waitsForRoom(m *Machine) bool {
	hostWaits := m.Instance.Evacuating || m.Instance.Migrating
	return p.pool.Mode == Remove && p.pool.NoRoom != "" && p.pool.DrainTimeout == 0 && !hostWaits
}

// skipsTenant is true if the VM is to be deleted without a drain.
func (p *planner) skipsTenant(m *Machine) bool {
	return p.pool.Mode == Teardown ||
		p.pool.Mode == Remove && !p.reachable && !p.waitsForRoom(m) && p.waited("", "tenant", removalGrace)
}

// sweep waits for the tenant of a cluster that lives on, since only a orphan
// tells that there is a Node to remove.
func (p *planner) sweep() {
	if !p.reachable && p.pool.Mode != Teardown {
		return
	}
	for _, name := range p.orphans {
		p.steps = append(p.steps, Step{Action: Sweep, Machine: name})
	}
}
