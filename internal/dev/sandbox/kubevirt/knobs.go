package kubevirt

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
)

// Knobs are annotations that make VMs misbehave, and exist only in the sandbox.
// One on a VM comes first. Next is one on its namespace whose key ends in a dot
// and the VM's node group, and last one on its namespace.
const (
	// KnobMachine is Real or Simulated. It is read when an instance starts.
	KnobMachine = "sandbox.skerry.dev/machine"
	// KnobFault is a machine.Fault or FaultImagePull. It is read when an instance starts.
	KnobFault = "sandbox.skerry.dev/fault"
	// KnobGPUDelay is how long after its join a node advertises its GPUs.
	KnobGPUDelay = "sandbox.skerry.dev/gpu-delay"
	// KnobHold, while "true", keeps a VM from being scheduled.
	KnobHold = "sandbox.skerry.dev/hold"
	// KnobFrozen, while "true", stops a guest whose instance stays Running.
	KnobFrozen = "sandbox.skerry.dev/frozen"
	// KnobTunnel, while "down", cuts a simulated kubelet off from its API server's requests.
	KnobTunnel = "sandbox.skerry.dev/tunnel"
	// KnobReboot, at each new value, boots a guest again with the disks that it
	// has and another address. To lose the disks, delete the instance.
	KnobReboot = "sandbox.skerry.dev/reboot"
	// KnobKeepsAddresses, while "true", lets a guest keep its address when it
	// migrates. Otherwise it is cut off, as on most pod networks.
	KnobKeepsAddresses = "sandbox.skerry.dev/keeps-addresses"
	// KnobMigration, while "stuck", keeps a migration from ending.
	KnobMigration = "sandbox.skerry.dev/migration"
)

// FaultImagePull keeps the host from pulling a VM's image.
const FaultImagePull = "image-pull"

// knobs are the annotations that bear on one VM.
type knobs struct {
	vm, namespace map[string]string
	group         string
}

func knobsOf(ctx context.Context, reader client.Reader, key client.ObjectKey) (knobs, error) {
	namespace, vm := &corev1.Namespace{}, &virtv1.VirtualMachine{}
	if err := reader.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace); err != nil {
		return knobs{}, err
	}
	err := reader.Get(ctx, key, vm)
	return knobs{vm: vm.Annotations, namespace: namespace.Annotations, group: vm.Labels[names.LabelNodeGroup]}, client.IgnoreNotFound(err)
}

func (k knobs) get(knob string) string {
	if value, set := k.vm[knob]; set {
		return value
	}
	if value, set := k.namespace[knob+"."+k.group]; set {
		return value
	}
	return k.namespace[knob]
}

func (k knobs) on(knob string) bool { return k.get(knob) == "true" }

func (k knobs) gpuDelay() time.Duration {
	delay, _ := time.ParseDuration(k.get(KnobGPUDelay)) // Unset is no delay.
	return delay
}
