package command

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

type statusCommand struct{}

func (statusCommand) Run(c *call) error {
	sandbox, err := control.Open(c.dir)
	if err != nil {
		return err
	}
	programs, err := sandbox.Programs(c.ctx, "")
	if err != nil {
		return err
	}
	describe(c.out, sandbox)
	table := tabwriter.NewWriter(c.out, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintln(table, "\nPROGRAM\tRUNNING\tSTARTS")
	for _, p := range programs {
		_, _ = fmt.Fprintf(table, "%s\t%t\t%d\n", p.Name, p.PID != 0, p.Starts)
	}
	return table.Flush()
}

func describe(w io.Writer, s *control.Sandbox) {
	row := func(name, text string) {
		if slices.Contains(s.Without, strings.ToLower(name)) {
			text = "switched off"
		}
		_, _ = fmt.Fprintf(w, "  %-12s%s\n", name, text)
	}
	machines := "real: each runs kubeadm, a kubelet and containerd in namespaces of its own"
	if s.Machines == kubevirt.Simulated {
		machines = "simulated: they join for real, and only pretend to run pods"
	}
	if s.NoRealMachines != "" {
		machines += " (" + s.NoRealMachines + ")"
	}
	_, _ = fmt.Fprintf(w, "The sandbox is up, as process %d.\n", s.PID)
	row("Crossplane", "real, with Skerry installed from its packages")
	kamaji, kubeVirt := "a stand-in, with a real API server, controller manager and scheduler for each cluster", "a stand-in"
	if slices.Contains(s.Real, control.Kamaji) {
		kamaji = "real, with its control planes as pods"
	}
	if slices.Contains(s.Real, control.KubeVirt) {
		kubeVirt = "the real virt-api and virt-controller"
	}
	row("Kamaji", kamaji)
	row("KubeVirt", kubeVirt+", with simulated hosts and GPUs")
	if !slices.Contains(s.Without, control.KubeVirt) {
		row("Machines", machines)
	}
	policies := "the host's NetworkPolicies are enforced on real machines, by kube-network-policies"
	if s.NoPolicies != "" {
		policies = "the host's NetworkPolicies are not enforced (" + s.NoPolicies + ")"
	}
	row("Policies", policies)
	row("Addons", "on real machines, the real CoreDNS, metrics-server and kube-proxy; the rest are placeholder charts")
	row("Kubernetes", strings.Join(s.Versions, ", ")+" (`skerry-sandbox fetch v1.NN` gets another)")
	row("Logs", s.Dir.Logs())
}

type envCommand struct{}

// Run puts a kubectl on PATH that always goes through the proxy, so that a
// tenant's kubeconfig works as it is. The shell's other programs need no proxy.
func (envCommand) Run(c *call) error {
	sandbox, err := control.Open(c.dir)
	if err != nil {
		return err
	}
	quote, kubectl := cloudinit.ShellQuote, c.dir.Run("bin", "kubectl")
	script := fmt.Sprintf("#!/bin/sh\nunset NO_PROXY no_proxy\nHTTPS_PROXY=%s exec %s \"$@\"\n", quote(sandbox.ProxyURL), quote(sandbox.Kubectl))
	if err := os.MkdirAll(filepath.Dir(kubectl), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(kubectl, []byte(script), 0o700); err != nil {
		return err
	}
	c.printf("export KUBECONFIG=%s\n", quote(c.dir.Kubeconfig()))
	c.printf("export SKERRY_SANDBOX=%s\n", quote(string(c.dir)))
	c.printf("export SKERRY_SANDBOX_PROXY=%s\n", quote(sandbox.ProxyURL))
	c.printf("export PATH=%s:%s:\"$PATH\"\n", quote(filepath.Dir(kubectl)), quote(bin()))
	return nil
}
