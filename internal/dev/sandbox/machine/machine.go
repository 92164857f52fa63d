// Package machine runs the guests of the sandbox's VMs. Like a guest under
// KubeVirt, a machine knows only its hardware and its cloud-init.
package machine

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

// Labels that keep a Node from passing for more than it is.
const (
	LabelSimulated     = "sandbox.skerry.dev/simulated"
	LabelSimulatedGPUs = "sandbox.skerry.dev/simulated-gpus"
)

// A Fault is a defect of a machine's image.
type Fault string

// The faults that a machine can have.
const (
	NeverBoots Fault = "never-boots"
	NeverJoins Fault = "never-joins"
	NoGPUs     Fault = "no-gpus"
)

// A Spec describes one machine.
type Spec struct {
	Hostname string
	// Dir holds the machine's disks and console. Running a machine again in
	// the same Dir is a reboot.
	Dir     string
	Address netip.Addr
	// Version is the Kubernetes release in the image, such as v1.34 or v1.34.3.
	Version  string
	CPUs     int64
	Memory   int64
	Disks    []Disk
	UserData []byte
	Fault    Fault
	// Volumes serve only a real machine, and only with a Dir.
	Volumes Volumes

	GPUs int64
	// GPUDelay is how long after the join the GPUs appear. It is asked again
	// and again until they do.
	GPUDelay func() time.Duration
	// Unreachable says whether a simulated kubelet drops each request.
	Unreachable func() bool
}

// A Disk is blank at the first boot.
type Disk struct {
	// Paths are the names under /dev that the guest knows it by.
	Paths []string
	Bytes int64
}

// A Kind is a way to run machines.
type Kind interface {
	// run returns when ctx ends, or with an error if the machine breaks down.
	run(ctx context.Context, spec Spec, config cloudConfig, console *os.File) error
}

// ConsolePath is the file to which the machine in dir writes its console.
func ConsolePath(dir string) string { return filepath.Join(dir, "console.log") }

// Run powers a machine on, and off again when ctx ends. A guest that cannot
// join is not an error: it says so on its console and keeps running.
func Run(ctx context.Context, kind Kind, spec Spec) error {
	if err := os.MkdirAll(spec.Dir, 0o700); err != nil {
		return fmt.Errorf("cannot create the machine's folder: %w", err)
	}
	console, err := os.OpenFile(ConsolePath(spec.Dir), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("cannot open the console: %w", err)
	}
	defer console.Close()

	if spec.Fault == NoGPUs {
		spec.GPUs = 0
	}
	config, err := parseCloudConfig(spec.UserData)
	switch {
	case spec.Fault == NeverBoots:
		say(console, "No bootable device (the sandbox's fault %s).", NeverBoots)
	case err != nil:
		say(console, "cloud-init: cannot use the user data: %v", err)
	case spec.Fault == NeverJoins:
		report(console, cloudinit.StageJoin, fmt.Errorf("the sandbox's fault %s", NeverJoins))
	default:
		if err := kind.run(ctx, spec, config, console); ctx.Err() == nil && err != nil {
			say(console, "The machine broke down: %v", err)
			return err
		}
	}
	<-ctx.Done()
	return nil
}

// say writes a line to the console. As on a serial line, nobody learns of a loss.
func say(console io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(console, format+"\n", args...)
}

// report writes the line that the bootstrap script would.
func report(console io.Writer, stage cloudinit.Stage, failure error) {
	progress := cloudinit.Progress{Stage: stage}
	if failure != nil {
		progress.Failed, progress.Detail = true, failure.Error()
	}
	say(console, "%s", progress.Marker())
}
