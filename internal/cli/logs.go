package cli

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/ops"
)

type logsCommand struct {
	ops.HostFlags

	Name   string `arg:"" help:"The cluster, as NAME or KIND/NAME."`
	Node   string `help:"The node. It may be left out if the cluster has only one."`
	Follow bool   `short:"f" help:"Keep printing as the console goes on."`
}

func (c *logsCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.Connect()
	if err != nil {
		return err
	}
	cluster, err := host.FindCluster(ctx, c.Name)
	if err != nil {
		return err
	}
	children, err := host.Children(ctx, cluster.Unstructured)
	if err != nil {
		return err
	}
	machines, host, err := host.Machines(ctx, children)
	if err != nil {
		return err
	}
	machine, err := c.choose(machines)
	if err != nil {
		return err
	}
	console, err := host.OpenConsole(ctx, machine, corev1.PodLogOptions{Follow: c.Follow})
	if err != nil {
		return err
	}
	defer func() { _ = console.Close() }()

	progress, err := ops.CopyConsole(streams.Out, console)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot copy the console: %w", err)
	}
	streams.Notef("node %s: %s", machine.VM.Name, progress)
	return nil
}

func (c *logsCommand) choose(machines []ops.Machine) (ops.Machine, error) {
	var nodes []string
	for _, m := range machines {
		if m.VM.Name == c.Node || c.Node == "" && len(machines) == 1 {
			return m, nil
		}
		nodes = append(nodes, m.VM.Name)
	}
	if len(nodes) == 0 {
		return ops.Machine{}, fmt.Errorf("%s has no VM: see why with \"skerry status %[1]s\"", c.Name)
	}
	return ops.Machine{}, fmt.Errorf("set --node to one of the nodes of %s: %s", c.Name, strings.Join(nodes, ", "))
}
