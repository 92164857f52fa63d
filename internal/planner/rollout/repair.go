package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// outageSize is the least number of failed nodes that can be taken for an
	// outage. Smaller pools would otherwise never be repaired.
	outageSize = 3
	// maxDoublings bounds the back-off at 64 times its first value.
	maxDoublings = 6
)

// repair retires the machines that a new VM is likely to cure.
func (p *planner) repair() {
	active := p.active()
	if count(active, (*Machine).ready) >= p.pool.Replicas {
		p.after.repairs = 0
	}

	// When most nodes stop at once for no known reason, the fault is more likely
	// in the network or an addon than in each of them.
	stopped := count(active, stoppedWorking)
	suspect := 2*stopped > len(active) && p.pool.MaxUnhealthy == nil
	failed, tooMany := p.unhealthy(active)

	var repaired, probed bool
	for _, m := range active {
		failedAt, why := p.diagnose(m)
		if why == "" || !p.passed(failedAt) {
			continue
		}
		doubtful := suspect && stoppedWorking(m)
		switch {
		case tooMany:
			p.notes[m.Name] = fmt.Sprintf("%s; repair is paused because %d of %d nodes have failed, and maxUnhealthy is %s", why, failed, len(active), p.pool.MaxUnhealthy)
		case doubtful && stopped >= outageSize && !p.due(m):
			p.notes[m.Name] = fmt.Sprintf("%s; repair is paused because %d of %d nodes failed together, which looks like an outage", why, stopped, len(active))
		case !p.repairable(m):
			p.notes[m.Name] = why + "; no node of this kind has done better, so a new VM would not help"
		case doubtful && probed, !p.passed(p.nextRepair(failedAt)):
			p.notes[m.Name] = why + "; it will be replaced after a back-off"
		default:
			p.retire(m, Failed, why)
			repaired, probed = true, probed || doubtful
		}
	}
	if repaired {
		p.after.repairs++
		p.after.lastRepair = p.now
	}
}

// unhealthy counts the machines that have stopped working or run out of time, and
// reports whether they are more than the pool's MaxUnhealthy.
func (p *planner) unhealthy(active []*Machine) (failed int, tooMany bool) {
	if p.pool.MaxUnhealthy == nil {
		return 0, false
	}
	failed = count(active, func(m *Machine) bool {
		failedAt, why := p.diagnose(m)
		return why != "" && (m.Proven || p.passed(failedAt))
	})
	most, _ := intstr.GetScaledValueFromIntOrPercent(p.pool.MaxUnhealthy, len(active), false) // The schema admits only a number or a percentage.
	return failed, failed > most
}

// stoppedWorking is true of a node that once worked, and has failed for no known reason.
func stoppedWorking(m *Machine) bool {
	explained := m.Stage() == StageLost && (m.Instance.DownHost != "" || m.lostInMigration())
	return m.Proven && !explained && (m.Stage() == StageLost || m.Stage() == StageGPUDriver)
}

func (m *Machine) lostInMigration() bool { return m.Node != nil && m.Node.LostInMigration }

// diagnose says when m counts as failed if it stays as it is, and why. It
// gives no reason for a machine that is well or that only waits for the host.
func (p *planner) diagnose(m *Machine) (time.Time, string) {
	limits := p.pool.Timeouts
	after := func(what string, limit time.Duration, why string) (time.Time, string) {
		return p.since(m.Name, what).Add(limit), fmt.Sprintf(why, limit)
	}
	if m.Instance.State == ImageFailed {
		// The host keeps pulling. A new VM would only pull the same image.
		return time.Time{}, ""
	}
	switch m.Stage() {
	case StageBoot, StageJoin:
		// One clock for both, or a VM in a crash loop would never run out of time.
		return after("join", limits.Join, "it did not join within %s")
	case StageNetwork:
		return after("network", cmp.Or(limits.Network, limits.Startup), "it was not Ready within %s")
	case StageGPUDriver:
		return after("gpus", limits.Startup, "it advertised no GPU for %s")
	case StageLost:
		if m.lostInMigration() {
			return p.since(m.Name, "return"), "it lost its network in a live migration"
		}
		return after("return", limits.Unready, "it has not been Ready for %s")
	case StageRestarted:
		return p.since(m.Name, "restart"), "it restarted with blank disks"
	default:
		return time.Time{}, ""
	}
}

// repairable is false where the evidence points away from the VM. The network and
// the GPU driver come from the image and the addons, so a node that lacks them
// is at fault only if a node of the same revision has them.
func (p *planner) repairable(m *Machine) bool {
	if stage := m.Stage(); stage != StageNetwork && stage != StageGPUDriver || p.due(m) {
		return true
	}
	return slices.ContainsFunc(p.machines, func(other *Machine) bool {
		return other.ready() && other.Revision == m.Revision
	})
}

func (p *planner) nextRepair(failedAt time.Time) time.Time {
	if p.after.repairs == 0 {
		return failedAt
	}
	if p.after.lastRepair.After(failedAt) {
		failedAt = p.after.lastRepair
	}
	return failedAt.Add(p.pool.Timeouts.Backoff << min(p.after.repairs-1, maxDoublings))
}
