package kubevirt

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

const booted = "This machine is simulated"

func TestAVMRunsInALauncherPodAndLeavesNothing(test *testing.T) {
	t := newTeam(test)
	vm := t.start(t.worker("a"))
	vmi := t.running(vm)
	if domain := vm.Spec.Template.Spec.Domain; domain.Firmware == nil || domain.Firmware.UUID == "" || domain.Machine == nil {
		t.Errorf("the stored VM lacks KubeVirt's defaults: %+v", domain)
	}
	pods := &corev1.PodList{}
	t.must(hostClient.List(t.Context(), pods, client.InNamespace(t.namespace), client.MatchingLabels{"worker": "a"}))
	if len(pods.Items) != 1 || pods.Items[0].Status.PodIP != vmi.Status.Interfaces[0].IP {
		t.Fatalf("want one pod with the template's labels and the address of %+v, got %+v", vmi.Status.Interfaces, pods.Items)
	}
	t.prints(vmi, booted, 1)

	t.must(hostClient.Delete(t.Context(), vm))
	t.gone(vm)
	for _, object := range []client.Object{vmi, &pods.Items[0]} {
		if err := hostClient.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			t.Errorf("the %T outlived its VM: %v", object, err)
		}
	}
}

func TestOnlyANewInstanceReadsCloudInitAgain(test *testing.T) {
	t := newTeam(test)
	worker := t.worker("a")
	vm := t.start(worker)
	first := t.running(vm)
	t.prints(first, booted, 1)
	t.must(hostClient.Delete(t.Context(), worker.Secret(nil, "")))
	t.create(worker.Secret([]byte("unusable"), ""))

	t.annotate(vm, AnnotationReboot, "1")
	rebooted := t.await(vm, func(vmi *virtv1.VirtualMachineInstance) bool {
		return vmi.Status.Interfaces[0].IP != first.Status.Interfaces[0].IP
	})
	t.prints(rebooted, booted, 2)

	t.must(hostClient.Delete(t.Context(), rebooted))
	second := t.await(vm, func(vmi *virtv1.VirtualMachineInstance) bool { return vmi.UID != first.UID && vmi.IsRunning() })
	t.prints(second, "cannot use the user data", 1)
	t.prints(second, booted, 0)
}

func TestAVMWaitsForAHostWithRoom(test *testing.T) {
	t := newTeam(test, Host{Memory: "8Gi"})
	first := t.start(t.worker("a"))
	t.running(first)
	// Two guests would fit exactly, but for QEMU's own memory.
	second := t.start(t.worker("b"))
	t.reads(second, rollout.Queued, "1 Insufficient memory")
	t.must(hostClient.Delete(t.Context(), first))
	t.running(second)
}

func TestAGPUIsOfferedOnlyOncePermitted(test *testing.T) {
	const model = "example.com/gpu"
	t := newTeam(test, Host{GPUs: map[string]int64{"ABCD:0001": 1}})
	first := t.start(t.worker("a", model))
	t.reads(first, rollout.Queued, "Insufficient "+model)

	permit := func(devices string) {
		config := &virtv1.KubeVirt{ObjectMeta: metav1.ObjectMeta{Namespace: configKey.Namespace, Name: configKey.Name}}
		patch := `{"spec":{"configuration":{"permittedHostDevices":` + devices + `}}}`
		t.must(hostClient.Patch(context.WithoutCancel(t.Context()), config, client.RawPatch(types.MergePatchType, []byte(patch))))
	}
	t.Cleanup(func() { permit("null") })
	permit(`{"pciHostDevices":[{"pciVendorSelector":"abcd:0001","resourceName":"` + model + `"}]}`)
	t.running(first)
	t.reads(t.start(t.worker("b", model)), rollout.Queued, "Insufficient "+model)
	t.reads(t.start(t.worker("c", "example.com/other")), rollout.Starting, "not permitted")
}

func TestAQuotaHoldsBackTheLauncherPod(test *testing.T) {
	t := newTeam(test)
	quota := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: "small"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceLimitsMemory: resource.MustParse("5Gi")}},
	}
	t.create(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{corev1.ResourceLimitsMemory: {}}}
	t.must(hostClient.Status().Update(t.Context(), quota))
	// The API server learns of a quota from a cache of its own.
	probe := &corev1.Pod{ObjectMeta: quota.ObjectMeta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a"}}}}
	probe.ResourceVersion = ""
	t.eventually(func() error {
		if err := hostClient.Create(t.Context(), probe.DeepCopy(), client.DryRunAll); !apierrors.IsForbidden(err) {
			return fmt.Errorf("a pod without limits gets %w", err)
		}
		return nil
	})

	vm := t.start(t.worker("a"))
	t.reads(vm, rollout.Queued, "exceeded quota: small")
	t.must(hostClient.Delete(t.Context(), quota))
	t.running(vm)
}

func TestAnnotationsHoldAVMAndBreakItsImage(test *testing.T) {
	t := newTeam(test)
	worker := t.worker("a")
	vm := worker.VirtualMachine()
	vm.Annotations[AnnotationHold], vm.Annotations[AnnotationFault] = "true", FaultImagePull
	t.create(worker.Secret([]byte("#cloud-config\n"), ""), vm)
	t.reads(vm, rollout.Queued, "holds this VM back")
	t.annotate(vm, AnnotationHold, "false")
	t.reads(vm, rollout.ImageFailed, "")
	t.annotate(vm, AnnotationFault, "never-joins")
	t.prints(t.running(vm), "stage=join failed", 1)
}

func TestASecretWithTheWrongKeyCrashesTheVM(test *testing.T) {
	t := newTeam(test)
	vm := t.worker("a").VirtualMachine()
	t.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: "a"}, StringData: map[string]string{"value": ""}}, vm)
	t.eventually(func() error {
		if err := hostClient.Get(t.Context(), client.ObjectKeyFromObject(vm), vm); err != nil || vm.Status.PrintableStatus != virtv1.VirtualMachineStatusCrashLoopBackOff {
			return fmt.Errorf("the VM is %s: %w", vm.Status.PrintableStatus, err)
		}
		return nil
	})
}

func TestADrainMigratesWhatItCanAndWaitsForTheRest(test *testing.T) {
	t := newTeam(test, Host{Name: "-old"})
	worker := t.worker("movable")
	worker.LiveMigration = true
	movable, external := t.start(worker), t.start(t.worker("external"))
	before := t.running(movable)
	t.running(external)
	t.create(Host{Name: t.namespace + "-new", Namespace: t.namespace}.Node())

	drained := make(chan error, 1)
	go func() { drained <- Drain(t.Context(), hostConfig, t.namespace+"-old") }()
	after := t.await(movable, func(vmi *virtv1.VirtualMachineInstance) bool { return strings.HasSuffix(vmi.Status.NodeName, "-new") })
	if after.UID != before.UID || after.IsMarkedForEviction() {
		t.Errorf("the VM did not migrate: %+v", after.Status)
	}
	t.prints(after, booted, 1)
	t.await(external, (*virtv1.VirtualMachineInstance).IsMarkedForEviction)
	if len(drained) > 0 {
		t.Fatalf("the drain ended with a VM on the host: %v", <-drained)
	}
	t.must(hostClient.Delete(t.Context(), external))
	t.must(<-drained)
}

func TestAVolumeIsAttachedToOneVMAtATime(test *testing.T) {
	t := newTeam(test)
	size := corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}}
	t.create(&cdiv1.DataVolume{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: "data"}, Spec: cdiv1.DataVolumeSpec{Storage: &cdiv1.StorageSpec{Resources: size}}})
	volumeIs := func(phase virtv1.VolumePhase) func(*virtv1.VirtualMachineInstance) bool {
		return func(vmi *virtv1.VirtualMachineInstance) bool {
			return len(vmi.Status.VolumeStatus) == 1 && vmi.Status.VolumeStatus[0].Phase == phase
		}
	}
	first, second := t.start(t.worker("a")), t.start(t.worker("b"))
	t.must(Plug(t.Context(), hostClient, client.ObjectKeyFromObject(first), "data"))
	t.await(first, volumeIs(virtv1.VolumeReady))
	t.must(Plug(t.Context(), hostClient, client.ObjectKeyFromObject(second), "data"))
	t.await(second, volumeIs(virtv1.VolumePending))
	t.must(Unplug(t.Context(), hostClient, client.ObjectKeyFromObject(first), "data"))
	t.await(second, volumeIs(virtv1.VolumeReady))
}

func (t team) gone(object client.Object) {
	t.Helper()
	t.eventually(func() error {
		if err := hostClient.Get(t.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%s is still there: %w", object.GetName(), err)
		}
		return nil
	})
}
