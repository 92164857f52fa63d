package rollout

import "time"

// StopGrace is how long the pods that outlast a reclaim's notice have to stop.
const StopGrace = 30 * time.Second

// mayDeleteReclaimed is mayDelete for a machine whose GPUs another team waits
// for. Nothing that its tenant does, or fails to do, keeps it past its time.
func (p *planner) mayDeleteReclaimed(m *Machine) (bool, string) {
	deadline := m.Retirement.Deadline
	switch {
	case m.Instance.State != Running || m.restarted():
		return true, ""
	case !p.reachable && p.passed(deadline):
		return true, "the tenant API did not answer before its notice ended"
	case !p.reachable:
		return false, "it cannot be drained while the tenant API does not answer"
	case m.Node == nil, p.kubeletDead(m), m.Node.Cordoned && len(m.Node.Pods) == 0 && !m.Instance.HasVolumes && !m.Node.HasVolumes:
		return true, ""
	case p.passed(deadline.Add(StopGrace)):
		return true, "its drain did not finish within its notice"
	}
	return false, p.drain(m) + ", until " + deadline.UTC().Format(time.RFC3339)
}
