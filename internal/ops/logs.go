package ops

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

// maxConsoleLine is where a line that never ends is broken.
const maxConsoleLine = 64 << 10

// A Machine is one worker's VM. It has no Instance until it is started.
type Machine struct {
	Pool     *unstructured.Unstructured
	VM       *virtv1.VirtualMachine
	Instance *virtv1.VirtualMachineInstance
}

// Machines returns the workers of a cluster's managed resources, and a connection to their host.
func (c *Connection) Machines(ctx context.Context, children []*unstructured.Unstructured) ([]Machine, *Connection, error) {
	host, err := c.On(ctx, placedOn(children))
	if err != nil {
		return nil, nil, err
	}
	var machines []Machine
	for _, child := range children {
		if child.GetKind() != infra.NodePoolKind {
			continue
		}
		fleet, err := kubevirt.ReadMachines(ctx, host, child.GetNamespace(), names.OnHost(child))
		if err != nil {
			return nil, nil, err
		}
		for i, vm := range fleet.VMs {
			machines = append(machines, Machine{child, &fleet.VMs[i], fleet.Instances[vm.Name]})
		}
	}
	return machines, host, nil
}

// OpenConsole streams the serial console of a machine on this host.
func (c *Connection) OpenConsole(ctx context.Context, m Machine, options corev1.PodLogOptions) (io.ReadCloser, error) {
	notRunning := "node " + m.VM.Name + " has no console, as its VM is not running"
	if detail := kubevirt.InstanceOf(m.VM, m.Instance).Detail; detail != "" {
		notRunning += ": " + Printable(detail)
	}
	if m.Instance == nil {
		return nil, errors.New(notRunning)
	}
	pods, err := corev1client.NewForConfig(c.Config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the host: %w", err)
	}
	console, err := kubevirt.Console(ctx, pods, m.Instance, options)
	if errors.Is(err, kubevirt.ErrNoConsole) {
		return nil, errors.New(notRunning)
	}
	return console, err
}

// CopyConsole returns the last stage that the console reported. A guest wrote
// it, so it may neither control the terminal nor show its join token.
func CopyConsole(out io.Writer, console io.Reader) (cloudinit.Progress, error) {
	progress := cloudinit.Progress{Stage: cloudinit.StageBoot}
	for lines := bufio.NewReaderSize(console, maxConsoleLine); ; {
		line, _, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return progress, nil
		}
		if err != nil {
			return progress, err
		}
		if reported := cloudinit.ParseConsole(line); reported.Stage != cloudinit.StageBoot {
			progress = reported
		}
		if _, err := fmt.Fprintln(out, cloudinit.HideTokens(Printable(string(line)))); err != nil {
			return progress, err
		}
	}
}
