// Package upgrade plans a control plane's way from one Kubernetes version to another.
//
// The control plane visits every minor. Nodes follow only at the end, or where
// the next minor would leave their kubelets outside the skew policy. Each step
// follows from what runs now, so an upgrade resumes wherever it was interrupted.
package upgrade

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"
)

// MaxKubeletSkew is how many minors a kubelet may lag behind the API server.
const MaxKubeletSkew = 3

// A Snapshot is all that the planner knows. Versions have three parts, as in
// v1.33.4, except for the minors in Target and the keys of Offered.
type Snapshot struct {
	// Target is the minor that was asked for.
	Target string
	// Offered maps each minor of the Catalog to its current patch.
	Offered map[string]string
	// TakePatch allows a move to the offered patch within the running minor.
	TakePatch bool

	// ControlPlane is the version last given to Kamaji, or "" before creation.
	ControlPlane string
	// Settled is true once every pod of the control plane runs that version.
	Settled bool
	// Nodes is the version that pools were last told to run.
	Nodes string
	// Kubelets are the versions of the VMs that exist.
	Kubelets []string
	// AddonBehind names an addon that would skip a line of its own if the control plane moved on now.
	AddonBehind string
}

// A Stage says what an upgrade is doing.
type Stage string

// The stages of an upgrade.
const (
	Done            Stage = "UpToDate"
	PatchPending    Stage = "PatchPending"
	Rolling         Stage = "Upgrading"
	WaitingForNodes Stage = "WaitingForNodes"
	WaitingForAddon Stage = "WaitingForAddon"
	Refused         Stage = "UpgradeRefused"
)

// A Decision holds the versions to apply now. A refusal keeps those that run.
type Decision struct {
	ControlPlane string
	Nodes        string
	Stage        Stage
	Message      string
}

// Next decides the versions that the control plane and its nodes should have now.
func Next(s Snapshot) Decision {
	if s.ControlPlane == "" {
		return first(s)
	}
	stay := func(stage Stage, format string, args ...any) Decision {
		return Decision{ControlPlane: s.ControlPlane, Nodes: s.Nodes, Stage: stage, Message: fmt.Sprintf(format, args...)}
	}
	current, target := minor(s.ControlPlane), minor(s.Target)
	switch {
	case target < current:
		return stay(Refused, "the control plane is at %s and cannot go back to %s: set version to %s or later", s.ControlPlane, s.Target, name(current))
	case target > current && firstMissing(s) != "":
		return stay(Refused, "the way from %s to %s leads through %s, which the Catalog does not offer", s.ControlPlane, s.Target, firstMissing(s))
	case !s.Settled && (s.Nodes != s.ControlPlane || target > current):
		return stay(Rolling, "the control plane is rolling out %s, on the way to %s", s.ControlPlane, s.Target)
	case target == current:
		return patch(s)
	case s.AddonBehind != "":
		return stay(WaitingForAddon, "the control plane waits at %s until %s has been upgraded for it", s.ControlPlane, s.AddonBehind)
	case current+1-oldestKubelet(s) > MaxKubeletSkew:
		s.Nodes = s.ControlPlane
		return stay(WaitingForNodes, "the control plane waits at %s until no node is older than %s", s.ControlPlane, name(current+1-MaxKubeletSkew))
	default:
		s.ControlPlane = s.Offered[name(current+1)]
		return stay(Rolling, "the control plane is rolling out %s, on the way to %s", s.ControlPlane, s.Target)
	}
}

func first(s Snapshot) Decision {
	offered, ok := s.Offered[s.Target]
	if !ok {
		return Decision{Stage: Refused, Message: "the Catalog does not offer " + s.Target}
	}
	return Decision{ControlPlane: offered, Nodes: offered, Stage: Done}
}

// patch decides within the target minor. Nodes move only once the control plane
// has its last version, so that they are replaced once.
func patch(s Snapshot) Decision {
	offered := s.Offered[s.Target]
	switch {
	case !newer(offered, s.ControlPlane):
		return Decision{ControlPlane: s.ControlPlane, Nodes: s.ControlPlane, Stage: Done}
	case s.TakePatch && s.Settled:
		return Decision{offered, s.Nodes, Rolling, fmt.Sprintf("the control plane is rolling out %s, on the way to %s", offered, s.Target)}
	default:
		return Decision{s.ControlPlane, s.ControlPlane, PatchPending, offered + " waits for a maintenance window or a new value of maintenance.refresh"}
	}
}

// oldestKubelet counts Nodes too, since a pool may be creating such a VM right now.
func oldestKubelet(s Snapshot) uint {
	oldest := minor(s.Nodes)
	for _, kubelet := range s.Kubelets {
		oldest = min(oldest, minor(kubelet))
	}
	return oldest
}

func firstMissing(s Snapshot) string {
	for m := minor(s.ControlPlane) + 1; m <= minor(s.Target); m++ {
		if minor(s.Offered[name(m)]) != m {
			return name(m)
		}
	}
	return ""
}

// minor reads an unknown version as the oldest possible, which holds upgrades back.
func minor(v string) uint {
	parsed, err := version.ParseGeneric(v)
	if err != nil {
		return 0
	}
	return parsed.Minor()
}

func name(minor uint) string { return fmt.Sprintf("v1.%d", minor) }

func newer(a, b string) bool {
	parsed, err := version.ParseSemantic(a)
	if err != nil {
		return false
	}
	order, err := parsed.Compare(b)
	return err == nil && order > 0
}
