package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/csi"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// diaryApp adds its node's name to a file on its volume, and prints the file.
const diaryApp = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: diary, namespace: default}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: diary, namespace: default}
spec:
  selector: {matchLabels: {app: diary}}
  template:
    metadata: {labels: {app: diary}}
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{name: diary, persistentVolumeClaim: {claimName: diary}}]
      containers:
        - name: diary
          image: ` + harness.Busybox + `
          command: [sh, -c, 'echo "$NODE" >>/diary/nodes && cat /diary/nodes && exec sleep 3600']
          env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
          volumeMounts: [{name: diary, mountPath: /diary}]`

const noHotplug = "the stand-in for virt-handler attaches no hot-plugged volume"

// A volumeRig is a cluster with one real node and diaryApp.
type volumeRig struct {
	*workerRig
	disk int
}

// newVolumeRig starts with the driver stalled, and fails the test if two VMs ever hold the volume.
func newVolumeRig(t *testing.T) *volumeRig {
	harness.Sandbox(t).NeedStandIn(control.KubeVirt, noHotplug)
	// Every test sees this. None but these has a volume that fails to detach.
	harness.Sandbox(t).PatchCatalog("spec: {nodes: {detachTimeout: 10m}}")
	ns := harness.Namespace(t)
	ns.RealMachines()
	r := &volumeRig{workerRig: newWorkerRig(t, ns, singleNode), disk: 20}
	r.stall(true)
	r.settle("md0", 1)

	r.countAlways(harness.Host(), r.Name, &virtv1.VirtualMachine{}, "VMs that list the volume", 0, 1, func(o client.Object) bool {
		return slices.ContainsFunc(o.(*virtv1.VirtualMachine).Spec.Template.Spec.Volumes, func(v virtv1.Volume) bool { return v.DataVolume != nil })
	})
	r.countAlways(harness.Host(), r.Name, &virtv1.VirtualMachineInstance{}, "instances that hold the volume", 0, 1, func(o client.Object) bool {
		return len(o.(*virtv1.VirtualMachineInstance).Status.VolumeStatus) > 0
	})
	createAll(t, r.tenant, diaryApp)
	return r
}

func (r *volumeRig) stall(stalled bool) {
	r.Annotate(csi.AnnotationStalled, strconv.FormatBool(stalled))
}

func (r *volumeRig) replaceNode() {
	r.disk++
	r.edit("md0", fmt.Sprintf("{ephemeralStorage: %dGi}", r.disk))
}

func (r *volumeRig) diaryPods(node string) []corev1.Pod {
	var pods corev1.PodList
	r.must(r.tenant.List(r.t.Context(), &pods, client.MatchingLabels{"app": "diary"}, client.MatchingFields{"spec.nodeName": node}))
	return pods.Items
}

// awaitDiary waits until the app runs on the last of these nodes, and has found what it wrote on the others.
func (r *volumeRig) awaitDiary(nodes []string) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprint("the volume to hold ", nodes), func() error {
		pods := r.diaryPods(nodes[len(nodes)-1])
		if len(pods) != 1 {
			return errors.New("the app is not on that node")
		}
		log, err := podLog(r.t, r.tenant, pods[0].Name)
		if err != nil || !slices.Equal(strings.Fields(log), nodes) {
			return errors.Join(fmt.Errorf("the app prints %q", log), err)
		}
		return nil
	})
}

// awaitHeld waits until the group waits for a node's volume, and fails if its VM goes first.
func (r *volumeRig) awaitHeld(node string) {
	r.t.Helper()
	harness.Eventually(r.t, "the node to wait for its volume", func() error {
		message, vm := r.Status(r.cluster).Message, r.vm(node)
		if err := r.Refresh(vm); err != nil || vm.DeletionTimestamp != nil {
			r.t.Fatalf("VM %s is deleted before its volume has detached (%v)", node, err)
		}
		return holds("the message", message, "its volumes are detaching")
	})
}

func (r *volumeRig) timeouts() (n int) {
	var events corev1.EventList
	r.List(&events, client.MatchingFields{"reason": "GaveUpWaiting"})
	return len(events.Items)
}

func TestAVolumeFollowsItsPodToANewNodeWithItsData(t *testing.T) {
	parallel(t)
	r := newVolumeRig(t)
	first := r.vmNames("md0")

	t.Log("A node is replaced while the volume is on its way to it.")
	harness.Eventually(t, "the attach to begin", func() error {
		var attachments storagev1.VolumeAttachmentList
		return errors.Join(r.tenant.List(t.Context(), &attachments), holds("the attachments", fmt.Sprint(attachments.Items), "external-attacher"))
	})
	r.replaceNode()
	r.awaitHeld(first[0])
	r.stall(false)
	nodes := r.settle("md0", 1, first...)
	r.awaitDiary(nodes)

	t.Log("A node is replaced while the volume is mounted.")
	r.stall(true)
	r.replaceNode()
	r.awaitHeld(nodes[0])
	r.stall(false)
	nodes = append(nodes, r.settle("md0", 1, nodes...)...)
	r.awaitDiary(nodes)
	if n := r.timeouts(); n > 0 {
		t.Errorf("%d VMs were deleted for a timeout", n)
	}
	r.outlastsAStalledDriverAndALostVM(nodes)
}

func (r *volumeRig) outlastsAStalledDriverAndALostVM(nodes []string) {
	const detachTimeout = 15 * time.Second
	r.t.Log("A volume that does not detach holds its VM for detachTimeout, and no longer.")
	harness.Sandbox(r.t).PatchCatalog(fmt.Sprintf("spec: {nodes: {detachTimeout: %s}}", detachTimeout))
	r.stall(true)
	lastSawPod := time.Now()
	r.replaceNode()
	harness.Eventually(r.t, "the VM to go", func() error {
		if asked := time.Now(); len(r.diaryPods(nodes[1])) > 0 {
			lastSawPod = asked
		}
		if slices.Contains(r.vmNames("md0"), nodes[1]) {
			return errors.New("it is still there")
		}
		return nil
	})
	if waited := time.Since(lastSawPod); waited < detachTimeout {
		r.t.Errorf("the VM went %s after its pod", waited)
	}
	nodes = append(nodes, r.settle("md0", 1, nodes...)...)
	if n := r.timeouts(); n != 1 {
		r.t.Errorf("%d events tell of the timeout", n)
	}
	r.stall(false)
	r.awaitDiary(nodes)

	// Left alone, Kubernetes waits six minutes for the lost kubelet, which is longer than any wait here.
	r.t.Log("The volume of a VM that is lost with its pod running is free again soon.")
	r.Delete(r.vm(nodes[2]))
	r.awaitDiary(append(nodes, r.settle("md0", 1, nodes...)...))
}
