package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// It kills the provider, so it runs alone.
func TestSharingLendsGPUsAndTakesBackJustWhatTheirOwnerNeeds(t *testing.T) {
	box, host := harness.Sandbox(t), newGPUHost(t, 4)
	a := host.team("low: {GPU, priority: -1}, high: {GPU}", "")
	b := host.team("gpu: {GPU, scaleDownAfter: 1h}", "")
	host.configure(fmt.Sprintf(`{"guarantees": {%q: 0, %q: 4}, "reclaim": {"notice": "15s", "minRuntime": "1s"}}`, a.ns.Name, b.ns.Name))
	awaitTeams(&a, &b)

	t.Log("A borrows all of B's GPUs, under a budget that allows no eviction.")
	a.submit(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: low}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: low}}}}`)
	a.deploy("low", 3, "low")
	a.awaitRunning("low", 3)
	a.deploy("high", 1, "high")
	a.awaitRunning("high", 1)
	low, high := a.machines("low"), a.machines("high")
	a.awaitOutput(a.ns.Name+` +4 +0 +none +0 +4 +0\n`, "gpus")
	stop := a.rig.countAlways(harness.Host(), a.ns.Name, &virtv1.VirtualMachine{}, "GPU nodes of A without notice", 2, 4, func(o client.Object) bool {
		return o.GetLabels()[names.LabelNodeGroup] != "system" && kubevirt.ReclaimOf(o.(*virtv1.VirtualMachine)) == nil
	})
	stopCounting := a.rig.atMostVMs("low", 3)

	t.Log("B submits a job. Two of A's nodes get notice, and the provider dies.")
	job := b.submitJob("train", 2, "annotations: {skerry.dev/gang-size: '2'}")
	a.awaitEvent("low", "GPUReclaim", "a team needs them within its guarantee")
	deadline := a.awaitNotices(2)
	b.awaitEvent("train", "WaitingForCapacity", "number 1 in line for GPUs: its GPUs are being freed")
	box.Kill(harness.Provider)

	b.awaitRunning("train", 2)
	if time.Now().Before(deadline) {
		t.Error("the budget did not hold until the deadline")
	}
	if kept := a.machines("low"); len(kept) != 1 || !slices.Contains(low, kept[0]) || !slices.Equal(a.machines("high"), high) {
		t.Errorf("A had %v and %v, and has %v and %v", low, high, kept, a.machines("high"))
	}
	a.awaitEvent("low", "WaitingForCapacity", "beyond the guarantee")
	a.awaitOutput(`1 +`+a.ns.Name+` +demo/low .*too few are free to borrow`, "gpus")

	t.Log("B's job ends. Its idle nodes go at once, and A gets the GPUs back.")
	b.remove(job)
	a.awaitRunning("low", 3)
	b.awaitMachines("gpu", 0)
	stop()
	stopCounting()

	for team, pattern := range map[string]string{a.ns.Name: `,0,0\.\d+\n`, b.ns.Name: `,0\.\d+,0\n`} {
		harness.Eventually(t, "the usage of "+team, func() error {
			var out bytes.Buffer
			cli.Main(t.Context(), []string{"usage", "--kubeconfig", harness.HostKubeconfig(), "--from", deadline.Add(-time.Hour).Format(time.DateOnly), "-o", "csv"}, cli.Streams{Out: &out, Err: &out})
			if !regexp.MustCompile(team + ",demo," + host.model + `,0\.\d+,0\.\d+` + pattern).MatchString(out.String()) {
				return errors.New(out.String())
			}
			return nil
		})
	}
}

// awaitNotices waits until so many Nodes have the condition, and returns their deadline.
func (g gpuTeam) awaitNotices(want int) (deadline time.Time) {
	g.Helper()
	harness.Eventually(g, fmt.Sprint(want, " Nodes with notice"), func() error {
		nodes, noticed := &corev1.NodeList{}, 0
		err := g.tenant.List(g.Context(), nodes)
		for _, node := range nodes.Items {
			for _, c := range node.Status.Conditions {
				if c.Type == "GPUReclaim" && node.Spec.Unschedulable {
					noticed++
					deadline, err = time.Parse(time.RFC3339, regexp.MustCompile(`\d{4}-\S+Z`).FindString(c.Message))
				}
			}
		}
		if noticed != want {
			return fmt.Errorf("%d have it", noticed)
		}
		return err
	})
	return deadline
}

func TestSharingKeepsToTheAdminsRules(t *testing.T) {
	parallel(t)
	host := newGPUHost(t, 3)
	host.configure(`{"keepWarm": "1h", "reclaim": {"notice": "5s", "minRuntime": "0s"}}`)
	a := host.team("gpu: {GPU, scaleDownAfter: 1s}", "")
	awaitTeams(&a)

	t.Log("Idle nodes stay warm, show as idle, and plain pods keep off them.")
	app := a.deploy("train", 3, "gpu")
	a.awaitRunning("train", 3)
	three := a.machines("gpu")
	a.remove(app)
	a.awaitOutput(a.ns.Name+` +3 +0 +none +0 +0 +3\n`, "gpus")
	for i := range 3 {
		a.awaitScheduled(a.submitPod(fmt.Sprint("plain", i), "", "sleep 3600", ""), "system")
	}
	a.keepsMachines(3*time.Second, "gpu", three)
	a.deploy("train", 3, "gpu")
	a.awaitRunning("train", 3)

	t.Log("A quota on nvidia.com/gpu counts, and a team over it is told.")
	quota := a.ns.Apply(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus}, spec: {hard: {requests.nvidia.com/gpu: 2}}}`)
	harness.Eventually(t, "a warning", func() error {
		return holds("the warnings", fmt.Sprint(a.ns.Status(a.cluster).Warnings), "the namespace has 3 GPUs, which is over a cap")
	})
	a.ns.Delete(quota)

	t.Log("A reservation takes its GPU back, and keeps it free.")
	reservation := a.ns.Apply(fmt.Sprintf(`{apiVersion: infra.skerry.dev/v1alpha1, kind: GPUReservation, metadata: {name: %s},
  spec: {namespace: somebody, model: %s, count: 1, start: %q, end: %q}}`, a.ns.Name, host.model, inUTC(time.Second), inUTC(time.Hour)))
	a.awaitEvent("train", "GPUReclaim", "reserved for another team")
	a.keepsMachines(3*time.Second, "gpu", a.awaitMachines("gpu", 2))
	must.Succeed(t, a.ns.Refresh(reservation))
	if status, _, _ := unstructured.NestedStringMap(reservation.Object, "status"); status["phase"] != "Active" || status["message"] != "" {
		t.Errorf("the reservation's status is %v", status)
	}

	t.Log("After its end the GPU is there again, but not for a group that never borrows.")
	a.rig.edit("gpu", "{gpuBorrowing: Never}")
	a.rig.waitStage("gpu", "Capacity", "gpuBorrowing is Never")
	a.ns.Patch(reservation, fmt.Sprintf("spec: {end: %q}", inUTC(time.Second)))
	a.keepsMachines(3*time.Second, "gpu", a.machines("gpu"))
	a.rig.edit("gpu", "{gpuBorrowing: Allowed}")
	a.awaitRunning("train", 3)
}

func inUTC(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339) }

func TestSharingLetsJobsFinishBeforeARolloutTakesTheirGPU(t *testing.T) {
	parallel(t)
	host := newGPUHost(t, 1)
	a := host.team("gpu: {GPU, minReplicas: 1, maxReplicas: 1}", "")
	awaitTeams(&a)
	job := a.submitJob("train", 1, "")
	a.awaitRunning("train", 1)
	old := a.rig.vmNames("gpu")

	preview := func(rollout string, words ...string) {
		harness.Eventually(t, "the plan", func() (err error) {
			text := strings.Join(a.rig.plan(fmt.Sprintf("{addons: {gpuOperator: {enabled: true}}, nodeGroups: {system: {minReplicas: 1, maxReplicas: 1}, "+
				"gpu: {gpus: [{name: %s}], minReplicas: 1, maxReplicas: 1, ephemeralStorage: 30Gi, rollout: {%s}}}}", host.model, rollout)).Lines(), "\n")
			for _, w := range words {
				err = errors.Join(err, holds("the plan", text, w))
			}
			return err
		})
	}
	preview("", "evict pod default/train-", "set rollout.waitForJobs", "each node is drained before its replacement starts")
	preview("waitForJobs: 1h", "wait for pod default/train-")

	a.rig.edit("gpu", "{ephemeralStorage: 30Gi, rollout: {waitForJobs: 1h}}")
	a.rig.waitStage("gpu", "Rollout", "to finish, until")
	a.keepsMachines(3*time.Second, "gpu", a.machines("gpu"))
	a.awaitRunning("train", 1)
	a.remove(job)
	a.rig.settle("gpu", 1, old...)

	var out bytes.Buffer
	cli.Main(t.Context(), []string{"gpus", "--discover", "--kubeconfig", harness.HostKubeconfig(), "-n", a.ns.Name}, cli.Streams{Out: &out, Err: &out})
	if !regexp.MustCompile(`GA100_A100_PCIE_80GB +4 `).MatchString(out.String()) {
		t.Errorf("a model that no cluster uses is not discovered:\n%s", &out)
	}
}
