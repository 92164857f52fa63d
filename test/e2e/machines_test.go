package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestCloudInitTakesEffectBeforeTheJoinOrNamesItsFailure(t *testing.T) {
	parallel(t)
	harness.Sandbox(t)
	ns := harness.Namespace(t)
	ns.RealMachines()
	// A kubelet takes labels only as it registers, and this one gets its label
	// from the command, which reads it from the file.
	cluster := ns.Cluster("custom", `
nodeGroups:
  sound:
    minReplicas: 1
    maxReplicas: 1
    cloudInit: |
      write_files:
      - {path: /etc/rack, content: r42}
      runcmd:
      - echo "KUBELET_EXTRA_ARGS=--node-labels=rack=$(cat /etc/rack)" >/etc/default/kubelet
  broken:
    minReplicas: 1
    maxReplicas: 1
    cloudInit: |
      runcmd: ["true", "exit 7"]
`)
	tenant := ns.Tenant("custom")
	node := tenant.WaitNodes(t, 1, client.MatchingLabels{"rack": "r42"})[0]

	harness.Eventually(t, "the failed command to show", func() error {
		status := ns.Status(cluster)
		for _, group := range status.NodeGroups {
			if group.Name == "broken" && !group.Ready && strings.Contains(group.Message, "cloudInit failed: status 7 from runcmd[1]") {
				return nil
			}
		}
		return fmt.Errorf("the groups are %+v", status.NodeGroups)
	})
	var nodes corev1.NodeList
	if err := tenant.List(t.Context(), &nodes); err != nil || len(nodes.Items) != 1 {
		t.Errorf("want only %s to have joined, got %d nodes (%v)", node.Name, len(nodes.Items), err)
	}
}

func TestWorkersRunOnlyOnHostsWithTheirTags(t *testing.T) {
	parallel(t)
	harness.Sandbox(t)
	ns := harness.Namespace(t)
	addHost := func(tag string) {
		host := kubevirt.Host{Name: ns.Name + "-" + tag, Namespace: ns.Name, Labels: map[string]string{names.HostTagPrefix + tag: "true"}}.Node()
		if err := harness.Host().Create(t.Context(), host); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = harness.Host().Delete(context.Background(), host) })
	}
	// Were the selector lost, every other VM would go to this one.
	addHost("plain")
	addHost("fast")
	cluster := ns.Cluster("tagged", `
nodeGroups:
  fast: {minReplicas: 3, maxReplicas: 3, hostSelector: {tag.skerry.dev/fast: "true"}}
  rare: {minReplicas: 1, maxReplicas: 1, hostSelector: {tag.skerry.dev/rare: "true"}}
`)
	harness.Eventually(t, "the selector without a host to be named", func() error {
		if status := ns.Status(cluster); !strings.Contains(status.Message, "tag.skerry.dev/rare") {
			return fmt.Errorf("the message is %q", status.Message)
		}
		return nil
	})
	addHost("rare")
	ns.WaitReady(cluster)

	vms := ns.VMs()
	if len(vms) != 4 {
		t.Fatalf("there are %d VMs, want 4", len(vms))
	}
	for _, vm := range vms {
		var vmi virtv1.VirtualMachineInstance
		ns.Get(vm.Name, &vmi)
		if want := ns.Name + "-" + vm.Labels[names.LabelNodeGroup]; vmi.Status.NodeName != want {
			t.Errorf("%s runs on %s, want %s", vm.Name, vmi.Status.NodeName, want)
		}
	}
}
