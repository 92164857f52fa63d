package rollout

// A Stage is where a machine stands on its way to being a node, or after it.
type Stage string

// The stages.
const (
	StageCapacity  Stage = "Capacity"
	StageBoot      Stage = "Boot"
	StageJoin      Stage = "Join"
	StageNetwork   Stage = "Network"
	StageGPUDriver Stage = "GPUDriver"
	StageReady     Stage = "Ready"
	// StageLost is a node that worked and has stopped.
	StageLost Stage = "Lost"
	// StageRestarted is a VM that came back with blank disks. Its kubelet has
	// lost its identity and its token is revoked, so it cannot rejoin.
	StageRestarted Stage = "Restarted"
	StageLeaving   Stage = "Leaving"
)

// Stage classifies the machine.
func (m *Machine) Stage() Stage {
	running := m.Instance.State == Running
	switch {
	case m.leaving():
		return StageLeaving
	case m.restarted():
		// Also while it waits for a host: its old Node keeps its pods until it is deleted.
		return StageRestarted
	case m.Instance.State == Queued:
		return StageCapacity
	case m.Proven && (!running || m.Node == nil || !m.Node.Ready):
		return StageLost
	case !running:
		return StageBoot
	case m.Node == nil:
		return StageJoin
	case !m.Node.Ready:
		return StageNetwork
	case m.Node.LacksGPUs:
		return StageGPUDriver
	}
	return StageReady
}

func (m *Machine) leaving() bool { return m.Deleting || m.Retirement != nil }

func (m *Machine) restarted() bool {
	return m.JoinedAs != "" && m.Instance.ID != "" && m.Instance.ID != m.JoinedAs
}

// hasKubelet is true if the instance that registered the Node still runs.
func (m *Machine) hasKubelet() bool {
	return m.Node != nil && m.Instance.State == Running && !m.restarted()
}

func (m *Machine) ready() bool  { return m.Stage() == StageReady }
func (m *Machine) queued() bool { return m.Stage() == StageCapacity }

// stranded is true of a machine that cannot finish leaving, because its host is down.
func (m *Machine) stranded() bool { return m.Deleting && m.Instance.DownHost != "" }

// arriving is true of a machine that has been placed but is not a working node yet.
func (m *Machine) arriving() bool { return !m.Proven && !m.queued() && !m.leaving() }

// progress ranks the stages by how much is lost with a machine in them.
func (s Stage) progress() int {
	switch s {
	case StageCapacity:
		return 0
	case StageRestarted, StageBoot:
		return 1
	case StageJoin:
		return 2
	case StageLost, StageNetwork:
		return 3
	case StageGPUDriver:
		return 4
	default:
		return 5
	}
}
