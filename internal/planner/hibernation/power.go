package hibernation

import infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"

// A Snapshot is what decides a cluster's next power state.
type Snapshot struct {
	Power infra.PowerState
	// WantAsleep is what the spec asks for.
	WantAsleep bool
	// Blocked is true if the cluster might not wake again.
	Blocked bool
	VMs     int
	Serving bool
}

// Next returns the power state to enter now. The control plane stops only in
// Asleep, after the last VM, and pools return only in Awake, after the API.
func Next(s Snapshot) infra.PowerState {
	switch {
	case s.Power == infra.PowerAsleep && s.WantAsleep:
		return infra.PowerAsleep
	case s.Power == infra.PowerAsleep:
		return infra.PowerWaking
	case s.Power == infra.PowerFallingAsleep && s.WantAsleep && s.VMs == 0:
		return infra.PowerAsleep
	case s.WantAsleep && (s.Power != infra.PowerAwake || !s.Blocked):
		return infra.PowerFallingAsleep
	case s.Power == infra.PowerWaking && !s.Serving:
		return infra.PowerWaking
	default:
		return infra.PowerAwake
	}
}
