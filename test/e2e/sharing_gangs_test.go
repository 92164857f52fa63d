package e2e

import (
	"errors"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// request asks for room for pods as Kueue does: a PodTemplate, and then a request that names it.
func (g gpuTeam) request(name string, pods int, spec string) *unstructured.Unstructured {
	g.submit(fmt.Sprintf(`{apiVersion: v1, kind: PodTemplate, metadata: {name: %s}, template: %s}`, name, gpuPod(name, "", spec)))
	return g.submit(fmt.Sprintf(`{apiVersion: autoscaling.x-k8s.io/v1, kind: ProvisioningRequest, metadata: {name: %s},
  spec: {provisioningClassName: best-effort-atomic-scale-up.autoscaling.x-k8s.io, podSets: [{count: %d, podTemplateRef: {name: %[1]s}}]}}`, name, pods))
}

func (g gpuTeam) awaitCondition(object *unstructured.Unstructured, kind string, status metav1.ConditionStatus, words string) {
	g.Helper()
	harness.Eventually(g, fmt.Sprintf("%s to have %s %s", object.GetName(), kind, status), func() error {
		err := g.tenant.Get(g.Context(), client.ObjectKeyFromObject(object), object)
		if c := conditionOf(object, kind); c.Status != status || holds("its message", c.Message, words) != nil {
			return errors.Join(fmt.Errorf("it has %v", object.Object["status"]), err)
		}
		return err
	})
}

// The test plays Kueue's part.
func TestSharingStartsCompetingGangsOneAfterTheOther(t *testing.T) {
	parallel(t)
	host := newGPUHost(t, 4)
	a := host.team("gpu: {GPU, scaleDownAfter: 1s}", "kueue: {enabled: true}")
	b := host.team("gpu: {GPU, scaleDownAfter: 1s}", "")
	awaitTeams(&a, &b)
	a.rig.atMostVMs("gpu", 3)

	a.awaitCondition(a.request("misfit", 1, "nodeSelector: {pool: none}"), "Failed", metav1.ConditionTrue, "does not match")

	t.Log("The first gang's nodes are kept for it, and the second gets none of the rest.")
	first := a.request("first", 3, "")
	a.awaitCondition(first, "Provisioned", metav1.ConditionTrue, "")
	booked := a.machines("gpu")
	other := b.submitJob("other", 3, "annotations: {skerry.dev/gang-size: '3'}")
	b.awaitEvent("other", "WaitingForCapacity", "for 3 nodes at once")
	b.keepsMachines(3*time.Second, "gpu", nil)
	a.keepsMachines(time.Second, "gpu", booked)

	t.Log("Its pods take those nodes, and no more.")
	job := a.submitJob("first", 3, "annotations: {autoscaling.x-k8s.io/consume-provisioning-request: first}")
	a.awaitRunning("first", 3)
	a.awaitCondition(first, "BookingExpired", metav1.ConditionTrue, "All its pods have come")
	a.keepsMachines(time.Second, "gpu", booked)

	t.Log("Each gang runs whole once the one before it has ended.")
	a.remove(job)
	b.awaitRunning("other", 3)
	third := a.request("third", 3, "")
	a.awaitCondition(third, "Provisioned", metav1.ConditionFalse, "number 1 in line")
	a.keepsMachines(2*time.Second, "gpu", nil)
	b.remove(other)
	a.awaitCondition(third, "Provisioned", metav1.ConditionTrue, "")
}

// The test plays the DRA driver's part, and the real scheduler allocates the claim.
func TestSharingServesPodsThatClaimTheirGPUs(t *testing.T) {
	parallel(t)
	a := newGPUHost(t, 2).team("gpu: {GPU, scaleDownAfter: 1s}", "")
	a.ns.Annotate(standin.AnnotationFault+".gpu", string(machine.NoGPUs))
	awaitTeams(&a)
	a.submit(`{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpus}, spec: {selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com'"}}]}}`)
	a.submit(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: one}, spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpus}}]}}}}`)
	pod := a.submitPod("train", "", "sleep 3600", "resourceClaims: [{name: gpu, resourceClaimTemplateName: one}]")

	only := a.awaitMachines("gpu", 1)
	node := a.tenant.WaitNodes(t, 1, inGroup("gpu"))[0].Name
	a.submit(fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: gpus},
  spec: {driver: gpu.nvidia.com, nodeName: %s, pool: {name: %[1]s, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}`, node))
	a.awaitScheduled(pod, "gpu")
	a.ns.WaitReady(a.cluster)
	a.awaitOutput(a.ns.Name+` +1 +0 +none +0 +0 +0\n`, "gpus")
	a.keepsMachines(3*time.Second, "gpu", only)
	a.remove(pod)
	a.awaitMachines("gpu", 0)
}
