package upgrade

import "errors"

// A Part is what a step changes.
type Part string

// The parts of a cluster that have a version.
const (
	ControlPlane Part = "control plane"
	Nodes        Part = "nodes"
)

// A Step moves one part to a version. A step of Nodes replaces every node.
type Step struct {
	Part    Part   `json:"part"`
	Version string `json:"version"`
}

// Path lists the steps that remain, by playing Next against a cluster in which
// each of them succeeds. It fails if the upgrade is refused.
func Path(s Snapshot) ([]Step, error) {
	var steps []Step
	for {
		s.Settled = true
		d := Next(s)
		if d.Stage == Refused {
			return nil, errors.New(d.Message)
		}
		if d.ControlPlane != s.ControlPlane {
			steps = append(steps, Step{ControlPlane, d.ControlPlane})
		}
		if d.Nodes != s.Nodes {
			steps = append(steps, Step{Nodes, d.Nodes})
		}
		switch d.Stage {
		case Rolling:
		case WaitingForNodes:
			s.Kubelets = nil
		default:
			return steps, nil
		}
		s.ControlPlane, s.Nodes = d.ControlPlane, d.Nodes
	}
}
