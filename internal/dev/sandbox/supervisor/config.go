// Package supervisor starts, runs and ends a sandbox.
//
// The supervisor is process 1 of new PID, mount and network namespaces. However
// it ends, the kernel ends all else with it, and no mount or link is left.
package supervisor

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/crossplane"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/upstream"
)

// The parts that can be switched off, beside the stand-ins.
const (
	PartCrossplane = "crossplane"
	PartPolicies   = "policies"
)

// Options are a user's choices.
type Options struct {
	Dir control.Dir
	// Machines is real, simulated, or auto for the best that can run.
	Machines string
	Without  []string
	// Real lists the stand-ins that the real programs replace.
	Real []string
	// HostNode joins a real machine to the host, on which its own pods then run.
	HostNode bool
	// Lifeline ends the sandbox when standard input closes.
	Lifeline        bool
	CrossplaneFlags []string
	Skerry          crossplane.Skerry
}

// A config is all that the supervisor is told. It looks nothing up itself.
type config struct {
	Options
	State            control.Sandbox
	Releases         programs.Releases
	Etcd             string
	Crossplane       string
	CrossplaneModule string
	Upstream         upstream.Programs
	// Policies is the program that enforces NetworkPolicies, if they are to be.
	Policies string
	// Addons are the programs that pods on real machines run, by the name of their chart.
	Addons map[string]string
	// Overlay, if set, is laid over /usr inside the sandbox.
	Overlay string
}

func (c config) has(part string) bool { return !slices.Contains(c.Without, part) }

func (c config) isReal(part string) bool { return slices.Contains(c.Real, part) }

// The files that the supervisor inherits.
const (
	lockFD = 3 + iota
	proxyFD
	reportFD
)

// A report is a line from the supervisor to the command that starts it.
type report struct {
	Step  string           `json:"step,omitempty"`
	Error string           `json:"error,omitempty"`
	Ready *control.Sandbox `json:"ready,omitempty"`
}

// cgroup names that of a sandbox's real machines.
func cgroup(dir control.Dir) string {
	return fmt.Sprintf("skerry-%.6x", sha256.Sum256([]byte(dir)))
}
