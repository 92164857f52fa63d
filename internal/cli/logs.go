package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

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

type logsCommand struct {
	hostFlags

	Name   string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	Node   string `help:"The node. It may be left out if the cluster has only one."`
	Follow bool   `short:"f" help:"Keep printing as the console goes on."`
}

func (c *logsCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	cluster, err := host.findCluster(ctx, c.Name)
	if err != nil {
		return err
	}
	children, err := host.children(ctx, cluster.Unstructured)
	if err != nil {
		return err
	}
	if host, err = host.on(ctx, placedOn(children)); err != nil {
		return err
	}
	vm, vmi, err := c.findNode(ctx, host, children)
	if err != nil {
		return err
	}
	notRunning := errors.New(joinFilled(": ", "node "+vm.Name+" has no console, as its VM is not running", printable(kubevirt.InstanceOf(vm, vmi).Detail)))
	if vmi == nil {
		return notRunning
	}
	pods, err := corev1client.NewForConfig(host.config)
	if err != nil {
		return fmt.Errorf("cannot connect to the host: %w", err)
	}
	console, err := kubevirt.Console(ctx, pods, vmi, corev1.PodLogOptions{Follow: c.Follow})
	if errors.Is(err, kubevirt.ErrNoConsole) {
		return notRunning
	}
	if err != nil {
		return err
	}
	defer func() { _ = console.Close() }()

	progress, err := copyConsole(streams.Out, console)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot copy the console: %w", err)
	}
	streams.Notef("node %s: %s", vm.Name, progress)
	return nil
}

func (c *logsCommand) findNode(ctx context.Context, host *connection, children []*unstructured.Unstructured) (*virtv1.VirtualMachine, *virtv1.VirtualMachineInstance, error) {
	fleets := map[string]kubevirt.Fleet{}
	var nodes []string
	for _, child := range children {
		if child.GetKind() != infra.NodePoolKind {
			continue
		}
		fleet, err := kubevirt.ReadMachines(ctx, host, child.GetNamespace(), names.OnHost(child))
		if err != nil {
			return nil, nil, err
		}
		for _, vm := range fleet.VMs {
			fleets[vm.Name], nodes = fleet, append(nodes, vm.Name)
		}
	}

	node := c.Node
	if node == "" && len(nodes) == 1 {
		node = nodes[0]
	}
	switch fleet, found := fleets[node]; {
	case found:
		return fleet.VM(node), fleet.Instances[node], nil
	case len(nodes) == 0:
		return nil, nil, fmt.Errorf("%s has no VM: see why with \"skerry status %[1]s\"", c.Name)
	default:
		return nil, nil, fmt.Errorf("set --node to one of the nodes of %s: %s", c.Name, strings.Join(nodes, ", "))
	}
}

// copyConsole returns the last stage that the console reported. A guest wrote
// it, so it may neither control the terminal nor show its join token.
func copyConsole(out io.Writer, console io.Reader) (cloudinit.Progress, error) {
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
		if _, err := fmt.Fprintln(out, cloudinit.HideTokens(printable(string(line)))); err != nil {
			return progress, err
		}
	}
}
