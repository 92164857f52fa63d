package kubevirt

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
)

// These annotations make VMs misbehave, and exist only in the sandbox.
// One on a VM comes first. Next is one on its namespace whose key ends in a dot
// and the VM's node group, and last one on its namespace.
const (
	// AnnotationMachine is Real or Simulated. It is read when an instance starts.
	AnnotationMachine = "sandbox.skerry.dev/machine"
	// AnnotationFault is a machine.Fault or FaultImagePull. It is read when an instance starts.
	AnnotationFault = "sandbox.skerry.dev/fault"
	// AnnotationGPUDelay is how long after its join a node advertises its GPUs.
	AnnotationGPUDelay = "sandbox.skerry.dev/gpu-delay"
	// AnnotationHold, while "true", keeps a VM from being scheduled.
	AnnotationHold = "sandbox.skerry.dev/hold"
	// AnnotationFrozen, while "true", stops a guest whose instance stays Running.
	AnnotationFrozen = "sandbox.skerry.dev/frozen"
	// AnnotationTunnel, while "down", cuts a simulated kubelet off from its API server's requests.
	AnnotationTunnel = "sandbox.skerry.dev/tunnel"
	// AnnotationReboot, at each new value, boots a guest again with the disks that it
	// has and another address. To lose the disks, delete the instance.
	AnnotationReboot = "sandbox.skerry.dev/reboot"
	// AnnotationKeepsAddresses, while "true", lets a guest keep its address when it
	// migrates. Otherwise it is cut off, as on most pod networks.
	AnnotationKeepsAddresses = "sandbox.skerry.dev/keeps-addresses"
	// AnnotationMigration, while "stuck", keeps a migration from ending.
	AnnotationMigration = "sandbox.skerry.dev/migration"
)

// FaultImagePull keeps the host from pulling a VM's image.
const FaultImagePull = "image-pull"

// overrides are the annotations that bear on one VM.
type overrides struct {
	vm, namespace map[string]string
	group         string
}

func overridesOf(ctx context.Context, reader client.Reader, key client.ObjectKey) (overrides, error) {
	namespace, vm := &corev1.Namespace{}, &virtv1.VirtualMachine{}
	if err := reader.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace); err != nil {
		return overrides{}, err
	}
	err := reader.Get(ctx, key, vm)
	return overrides{vm: vm.Annotations, namespace: namespace.Annotations, group: vm.Labels[names.LabelNodeGroup]}, client.IgnoreNotFound(err)
}

func (k overrides) get(key string) string {
	if value, set := k.vm[key]; set {
		return value
	}
	if value, set := k.namespace[key+"."+k.group]; set {
		return value
	}
	return k.namespace[key]
}

func (k overrides) on(key string) bool { return k.get(key) == "true" }

func (k overrides) gpuDelay() time.Duration {
	delay, _ := time.ParseDuration(k.get(AnnotationGPUDelay)) // Unset is no delay.
	return delay
}
