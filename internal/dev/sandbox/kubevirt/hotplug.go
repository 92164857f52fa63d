package kubevirt

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
)

// Plug adds a DataVolume to a running VM, as the CSI driver does for a tenant's volume.
func Plug(ctx context.Context, c client.Client, vm client.ObjectKey, dataVolume string) error {
	return editTemplate(ctx, c, vm, func(spec *virtv1.VirtualMachineInstanceSpec) {
		plug(spec, virtv1.Volume{Name: dataVolume, VolumeSource: virtv1.VolumeSource{DataVolume: &virtv1.DataVolumeSource{Name: dataVolume, Hotpluggable: true}}})
	})
}

// Unplug undoes Plug.
func Unplug(ctx context.Context, c client.Client, vm client.ObjectKey, dataVolume string) error {
	return editTemplate(ctx, c, vm, func(spec *virtv1.VirtualMachineInstanceSpec) { unplug(spec, dataVolume) })
}

// VolumePhase says how far an instance is with a volume, and whether it lists it at all.
func VolumePhase(vmi *virtv1.VirtualMachineInstance, volume string) (phase virtv1.VolumePhase, listed bool) {
	for _, status := range vmi.Status.VolumeStatus {
		if status.Name == volume {
			return status.Phase, true
		}
	}
	return "", false
}

// volumesOf lets a guest see a volume only while its instance holds it.
func (a api) volumesOf(instance client.ObjectKey) machine.Volumes {
	return machine.Volumes{NodeID: instance.String(), Plugged: func(ctx context.Context, volume string) bool {
		vmi := &virtv1.VirtualMachineInstance{}
		err := a.client.Get(ctx, instance, vmi)
		phase, _ := VolumePhase(vmi, volume)
		return err == nil && phase == virtv1.VolumeReady
	}}
}

func editTemplate(ctx context.Context, c client.Client, key client.ObjectKey, edit func(*virtv1.VirtualMachineInstanceSpec)) error {
	err := retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: 50 * time.Millisecond}, func() error {
		vm := &virtv1.VirtualMachine{}
		if err := c.Get(ctx, key, vm); err != nil {
			return err
		}
		edit(&vm.Spec.Template.Spec)
		return c.Update(ctx, vm)
	})
	if err != nil {
		return fmt.Errorf("cannot change the volumes of VM %s: %w", key, err)
	}
	return nil
}

func plug(spec *virtv1.VirtualMachineInstanceSpec, volume virtv1.Volume) {
	spec.Volumes = append(spec.Volumes, volume)
	spec.Domain.Devices.Disks = append(spec.Domain.Devices.Disks,
		virtv1.Disk{Name: volume.Name, DiskDevice: virtv1.DiskDevice{Disk: &virtv1.DiskTarget{Bus: virtv1.DiskBusSCSI}}})
}

func unplug(spec *virtv1.VirtualMachineInstanceSpec, name string) {
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v virtv1.Volume) bool { return v.Name == name })
	spec.Domain.Devices.Disks = slices.DeleteFunc(spec.Domain.Devices.Disks, func(d virtv1.Disk) bool { return d.Name == name })
}

// syncHotplugged gives an instance the hot-plugged volumes of its VM's
// template, and reports whether that changed it.
func syncHotplugged(instance, template *virtv1.VirtualMachineInstanceSpec) bool {
	have, want := hotplugged(instance), hotplugged(template)
	if equality.Semantic.DeepEqual(have, want) {
		return false
	}
	for _, volume := range have {
		unplug(instance, volume.Name)
	}
	for _, volume := range want {
		plug(instance, volume)
	}
	return true
}

// attachVolumes lists the hot-plugged volumes in the status. One stays pending
// while its claim is missing or another instance holds it.
func (r instanceController) attachVolumes(ctx context.Context, vmi *virtv1.VirtualMachineInstance) (again time.Duration, err error) {
	volumes, others := hotplugged(&vmi.Spec), &virtv1.VirtualMachineInstanceList{}
	vmi.Status.VolumeStatus = nil
	if len(volumes) > 0 {
		err = r.client.List(ctx, others, client.InNamespace(vmi.Namespace))
	}
	for _, volume := range volumes {
		claim := claimOf(volume)
		holds := func(status virtv1.VolumeStatus) bool {
			return status.Phase == virtv1.VolumeReady && status.PersistentVolumeClaimInfo.ClaimName == claim
		}
		taken := slices.ContainsFunc(others.Items, func(other virtv1.VirtualMachineInstance) bool {
			return other.UID != vmi.UID && slices.ContainsFunc(other.Status.VolumeStatus, holds)
		})
		phase := virtv1.VolumeReady
		if taken || r.client.Get(ctx, client.ObjectKey{Namespace: vmi.Namespace, Name: claim}, &corev1.PersistentVolumeClaim{}) != nil {
			phase, again = virtv1.VolumePending, retryInterval
		}
		vmi.Status.VolumeStatus = append(vmi.Status.VolumeStatus, virtv1.VolumeStatus{
			Name: volume.Name, Phase: phase, HotplugVolume: &virtv1.HotplugVolumeStatus{},
			PersistentVolumeClaimInfo: &virtv1.PersistentVolumeClaimInfo{ClaimName: claim},
		})
	}
	return again, err
}

func hotplugged(spec *virtv1.VirtualMachineInstanceSpec) []virtv1.Volume {
	return slices.DeleteFunc(slices.Clone(spec.Volumes), func(v virtv1.Volume) bool { return !isHotplugged(v) })
}

func isHotplugged(volume virtv1.Volume) bool {
	return volume.DataVolume != nil && volume.DataVolume.Hotpluggable || volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.Hotpluggable
}

// claimOf returns the name of the claim behind a volume, if there is one.
func claimOf(volume virtv1.Volume) string {
	switch {
	case volume.DataVolume != nil:
		return volume.DataVolume.Name
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	}
	return ""
}
