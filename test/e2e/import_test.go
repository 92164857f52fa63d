package e2e

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestAnImportedBundleRunsOnItsTaggedHosts(t *testing.T) {
	parallel(t)
	harness.Sandbox(t)
	ns := harness.Namespace(t)
	run := func(args ...string) string {
		var out, notes bytes.Buffer
		if status := cli.Main(t.Context(), args, cli.Streams{Out: &out, Err: &notes}); status != 0 {
			t.Fatalf("skerry %s exited with %d: %s%s", args[0], status, &notes, &out)
		}
		return out.String()
	}
	bundle, group, tag := harness.Source("examples", "juju", "bundle.yaml"), "kubernetes-worker", "ssd"
	if folder := os.Getenv("SKERRY_MANIFESTS"); folder != "" {
		bundle, tag = filepath.Join(folder, "juju-bundle.yaml"), "kubernetes-worker"
	}
	for _, tag := range []string{"plain", tag} {
		host := kubevirt.Host{
			Name: ns.Name + "-" + tag, Namespace: ns.Name, CPU: "64", Memory: "256Gi", Labels: map[string]string{names.HostTagPrefix + tag: "true"},
		}.Node()
		if err := harness.Host().Create(t.Context(), host); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = harness.Host().Delete(context.Background(), host) })
	}

	// The oldest version on offer is one that the sandbox need not have.
	ns.Apply(strings.Replace(run("import", bundle, "--name", "charmed"), "\n  version:", "\n  # version:", 1))
	on := []string{"charmed", "--kubeconfig", harness.HostKubeconfig(), "--namespace", ns.Name}
	tree := run(append([]string{"status", "--watch", "--timeout", "5m"}, on...)...)
	if !strings.Contains(tree, "charmed  Ready") || !strings.Contains(tree, "node group "+group) {
		t.Errorf("skerry status printed:\n%s", tree)
	}

	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(run(append([]string{"kubeconfig"}, on...)...)))
	if err != nil {
		t.Fatal(err)
	}
	tenant, err := harness.NewAPI(config)
	if err != nil {
		t.Fatal(err)
	}
	placed := 0
	for _, node := range tenant.WaitNodes(t, 3) {
		var vmi virtv1.VirtualMachineInstance
		if ns.Get(node.Name, &vmi); node.Labels[names.LabelNodeGroup] == group {
			if placed++; vmi.Status.NodeName != ns.Name+"-"+tag {
				t.Errorf("%s runs on %s", node.Name, vmi.Status.NodeName)
			}
		}
	}
	if placed < 2 {
		t.Errorf("%d nodes are of the group %s", placed, group)
	}
}
