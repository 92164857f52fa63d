package kubevirt

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// evacuate starts a VM that may migrate, and drains its host. The channel gets the drain's result.
func (t team) evacuate(annotations map[string]string) (*virtv1.VirtualMachine, *virtv1.VirtualMachineInstance, <-chan error) {
	t.Helper()
	for key, value := range annotations {
		t.annotate(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: t.namespace}}, key, value)
	}
	worker := t.worker("a")
	vm := worker.VirtualMachine()
	vm.Spec.Template.Spec.EvictionStrategy = new(virtv1.EvictionStrategyLiveMigrate)
	metav1.SetMetaDataAnnotation(&vm.Spec.Template.ObjectMeta, virtv1.AllowPodBridgeNetworkLiveMigrationAnnotation, "true")
	t.create(worker.Secret([]byte("#cloud-config\n"), ""), vm)
	before := t.running(vm)
	t.create(Host{Name: t.namespace + "-new", Namespace: t.namespace}.Node())
	drained := make(chan error, 1)
	go func() { drained <- Drain(t.Context(), hostConfig, before.Status.NodeName) }()
	return vm, before, drained
}

func hasMoved(vmi *virtv1.VirtualMachineInstance) bool {
	return strings.HasSuffix(vmi.Status.NodeName, "-new")
}

func TestAMigratedGuestKeepsItsAddressOnlyWhereTheNetworkDoes(test *testing.T) {
	for _, keeps := range []string{"true", "false"} {
		test.Run(keeps, func(test *testing.T) {
			t := newTeam(test, Host{Name: "-old"})
			vm, before, drained := t.evacuate(map[string]string{AnnotationKeepsAddresses: keeps})
			after := t.await(vm, hasMoved)
			if after.UID != before.UID || after.IsMarkedForEviction() {
				t.Errorf("the VM did not migrate: %+v", after.Status)
			}
			if was, is := before.Status.Interfaces[0].IP, after.Status.Interfaces[0].IP; (was == is) != (keeps == "true") {
				t.Errorf("its address went from %s to %s", was, is)
			}
			t.prints(after, booted, 1)
			t.must(<-drained)
		})
	}
}

func TestAStuckMigrationBlocksTheDrain(test *testing.T) {
	t := newTeam(test, Host{Name: "-old"})
	vm, _, drained := t.evacuate(map[string]string{AnnotationMigration: "stuck"})
	stuck := t.await(vm, func(vmi *virtv1.VirtualMachineInstance) bool { return vmi.Status.MigrationState != nil })
	if hasMoved(stuck) || stuck.Status.MigrationState.Completed || len(drained) > 0 {
		t.Fatalf("the migration has ended: %+v", stuck.Status)
	}
	t.must(hostClient.Delete(t.Context(), vm))
	t.must(<-drained)
}
