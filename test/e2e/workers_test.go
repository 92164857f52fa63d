package e2e

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/cli"
	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

func TestNodeGroupsFollowTheirEdits(t *testing.T) {
	parallel(t)
	r := newWorkerRig(t, harness.Namespace(t), "nodeGroups: {md0: {minReplicas: 1, maxReplicas: 1}}")
	base := r.settle("md0", 1)

	t.Log("A group is added, and grows with minReplicas.")
	r.edit("web", "{minReplicas: 1, maxReplicas: 1}")
	first := r.settle("web", 1)
	r.edit("web", "{minReplicas: 2, maxReplicas: 3}")
	grown := r.settle("web", 2)
	if !slices.Contains(grown, first[0]) {
		t.Errorf("growing replaced %s", first[0])
	}

	t.Log("Another instance type waits for the window, and then replaces the nodes one at a time.")
	stop := r.atMostVMs("web", 3)
	r.Patch(r.cluster, fmt.Sprintf(`spec: {maintenance: {windows: [{cron: "0 %d * * *", duration: 1h}]}, nodeGroups: {web: {instanceType: u1.large}}}`, (time.Now().UTC().Hour()+12)%24))
	r.waitStage("web", "Rollout", "maintenance window")
	if pending := r.Status(r.cluster).Pending; !strings.Contains(strings.Join(pending, "\n"), grown[0]) || !slices.Equal(r.vmNames("web"), grown) {
		t.Errorf("outside the window the VMs are %v and pending is %q", r.vmNames("web"), pending)
	}
	r.Patch(r.cluster, `spec: {maintenance: {windows: [{cron: "0 * * * *", duration: 1h}]}}`)
	large := r.settle("web", 2, grown...)
	stop()
	for _, vm := range r.VMs(client.MatchingLabels{names.LabelNodeGroup: "web"}) {
		if memory := vm.Spec.Template.Spec.Domain.Memory.Guest.String(); memory != "8Gi" {
			t.Errorf("VM %s has %s of memory", vm.Name, memory)
		}
	}

	t.Log("A VM that is deleted by hand comes back.")
	r.Delete(r.vm(large[0]))
	r.settle("web", 2, large[0])

	t.Log("The group shrinks with minReplicas, and is removed.")
	r.edit("web", "{minReplicas: 1, scaleDownAfter: 1s}")
	r.settle("web", 1)
	r.edit("web", "null")
	r.settle("web", 0)
	harness.Eventually(t, "the group to leave nothing", func() error {
		if left := slices.DeleteFunc(r.Contents(), func(name string) bool { return !strings.Contains(name, "demo-web-") }); len(left) > 0 {
			return fmt.Errorf("it has left %v", left)
		}
		return nil
	})
	if now := r.vmNames("md0"); !slices.Equal(now, base) {
		t.Errorf("the other group went from %v to %v", base, now)
	}
}

func TestTroubledNodesSayWhyAndRecover(t *testing.T) {
	parallel(t)
	const tokenLifetime = 8 * time.Second
	harness.Sandbox(t).PatchCatalog(fmt.Sprintf("spec: {nodes: {tokenLifetime: %s}}", tokenLifetime))
	ns := harness.Namespace(t)
	ns.Annotate(standin.AnnotationHold+".md0", "true")
	ns.Annotate(standin.AnnotationFault+".broken", string(machine.NeverJoins))
	r := newWorkerRig(t, ns, `
nodeGroups:
  md0: {minReplicas: 1, maxReplicas: 1}
  broken: {minReplicas: 1, maxReplicas: 1}
  homeless: {minReplicas: 1, maxReplicas: 1, hostSelector: {rack: nowhere}}`)

	r.waitStage("md0", "Capacity", "waiting for capacity")
	held, release := r.vmNames("md0"), time.After(3*tokenLifetime)

	t.Log("A hostSelector that no host matches, and a failed join, are named in status.")
	r.waitStage("homeless", "Capacity", "hostSelector rack=nowhere matches no host")
	r.waitStage("broken", "Join", "kubeadm join failed")
	if console := r.skerry("", "logs", "demo", "--node", r.vmNames("broken")[0]); !strings.Contains(console, "stage=join failed") {
		t.Errorf("the console does not show the failure:\n%s", console)
	}
	r.logsFollowAReboot(r.vmNames("broken")[0])
	r.edit("homeless", "null")
	r.edit("broken", "null")

	t.Log("A VM that was held for three token lifetimes joins, and then has no token.")
	<-release
	ns.Annotate(standin.AnnotationHold+".md0", "false")
	if joined := r.settle("md0", 1); !slices.Equal(joined, held) {
		t.Errorf("%v joined, but %v was held", joined, held)
	}
	harness.Eventually(t, "every token to be revoked", func() error {
		var tokens corev1.SecretList
		r.must(r.tenant.List(t.Context(), &tokens, client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)}))
		if len(tokens.Items) > 0 {
			return fmt.Errorf("%d are left", len(tokens.Items))
		}
		return nil
	})

	t.Log("A guest that reboots with its disk is the same node at another address.")
	addresses := r.tenant.WaitNodes(t, 1)[0].Status.Addresses
	r.Patch(r.vm(held[0]), fmt.Sprintf("metadata: {annotations: {%s: once}}", standin.AnnotationReboot))
	harness.Eventually(t, "the node to report again", func() error {
		if node := r.tenant.WaitNodes(t, 1)[0]; node.Name != held[0] || slices.Equal(node.Status.Addresses, addresses) {
			return fmt.Errorf("node %s is at %v", node.Name, node.Status.Addresses)
		}
		return nil
	})

	t.Log("One that restarts with blank disks is replaced, and leaves no Node.")
	r.Delete(&virtv1.VirtualMachineInstance{ObjectMeta: metav1.ObjectMeta{Namespace: r.Name, Name: held[0]}})
	r.settle("md0", 1, held...)
}

// logsFollowAReboot expects a node that fails to join at each boot.
func (r *workerRig) logsFollowAReboot(node string) {
	console, err := os.Create(filepath.Join(r.t.TempDir(), "console"))
	r.must(err)
	defer console.Close()
	ctx, interrupt := context.WithCancel(r.t.Context())
	defer interrupt()
	args, exit := r.asTeam("logs", "demo", "--node", node, "--follow"), make(chan int, 1)
	go func() { exit <- cli.Main(ctx, args, cli.Streams{Out: console, Err: io.Discard}) }()

	awaitFailures := func(want int) {
		harness.Eventually(r.t, fmt.Sprint(want, " failures on the console"), func() error {
			printed, err := os.ReadFile(console.Name())
			if strings.Count(string(printed), "stage=join failed") != want {
				return fmt.Errorf("it shows %q", printed)
			}
			return err
		})
	}
	awaitFailures(1)
	r.Patch(r.vm(node), fmt.Sprintf("metadata: {annotations: {%s: once}}", standin.AnnotationReboot))
	awaitFailures(2)
	if interrupt(); <-exit != 0 {
		r.t.Error("an interrupted skerry logs --follow fails")
	}
}
