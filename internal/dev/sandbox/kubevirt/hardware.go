package kubevirt

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
)

var (
	errCannotStart = errors.New("the guest cannot start")

	// No image is pulled: its tag says which Kubernetes it would hold.
	versionInTag = regexp.MustCompile(`:(v1\.\d+(\.\d+)?)[^/]*$`)
)

// A pullError names an image that the host cannot get.
type pullError string

func (e pullError) Error() string { return fmt.Sprintf("Back-off pulling image %q", string(e)) }

// machineOf describes the machine that an instance's guest finds itself in.
// This is the one time that its cloud-init is read.
func machineOf(ctx context.Context, reader client.Reader, vmi *virtv1.VirtualMachineInstance, fault string) (machine.Spec, error) {
	domain := vmi.Spec.Domain
	spec := machine.Spec{
		Hostname: hostname(vmi), CPUs: guestCPUs(domain), Memory: guestMemory(domain), GPUs: int64(len(domain.Devices.GPUs)),
		Disks: blankDisks(&vmi.Spec), Fault: machine.Fault(fault),
	}
	for _, volume := range vmi.Spec.Volumes {
		var err error
		if disk := volume.ContainerDisk; disk != nil {
			tag := versionInTag.FindStringSubmatch(disk.Image)
			if tag == nil || fault == FaultImagePull {
				return spec, pullError(disk.Image)
			}
			spec.Version = tag[1]
		} else if source := cloudInitOf(volume); source != nil {
			spec.UserData, err = userData(ctx, reader, vmi.Namespace, source)
		} else if claim := claimOf(volume); claim != "" && !isHotplugged(volume) {
			err = reader.Get(ctx, client.ObjectKey{Namespace: vmi.Namespace, Name: claim}, &corev1.PersistentVolumeClaim{})
		}
		if err != nil {
			return spec, err
		}
	}
	if spec.Version == "" {
		spec.Fault = machine.NeverBoots
	}
	return spec, nil
}

// blankDisks names the emptyDisks as udev would.
func blankDisks(spec *virtv1.VirtualMachineInstanceSpec) (disks []machine.Disk) {
	letter := 'a'
	for _, disk := range spec.Domain.Devices.Disks {
		if disk.Disk == nil || disk.Disk.Bus != virtv1.DiskBusVirtio {
			continue
		}
		i := slices.IndexFunc(spec.Volumes, func(v virtv1.Volume) bool { return v.Name == disk.Name })
		if i >= 0 && spec.Volumes[i].EmptyDisk != nil {
			// Virtio passes on only the start of a serial number.
			paths := []string{fmt.Sprintf("/dev/vd%c", letter), fmt.Sprintf("/dev/disk/by-id/virtio-%.20s", disk.Serial)}
			disks = append(disks, machine.Disk{Paths: paths, Bytes: spec.Volumes[i].EmptyDisk.Capacity.Value()})
		}
		letter++
	}
	return disks
}

func userData(ctx context.Context, reader client.Reader, namespace string, source *virtv1.CloudInitNoCloudSource) ([]byte, error) {
	if source.UserDataSecretRef == nil {
		decoded, err := base64.StdEncoding.DecodeString(source.UserDataBase64)
		return append(decoded, source.UserData...), err
	}
	secret := &corev1.Secret{}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: source.UserDataSecretRef.Name}, secret); err != nil {
		return nil, err
	}
	for _, key := range []string{"userdata", "userData"} {
		if data, found := secret.Data[key]; found {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%w: Secret %s has no key userdata", errCannotStart, secret.Name)
}

func cloudInitOf(volume virtv1.Volume) *virtv1.CloudInitNoCloudSource {
	if volume.CloudInitConfigDrive != nil {
		return (*virtv1.CloudInitNoCloudSource)(volume.CloudInitConfigDrive)
	}
	return volume.CloudInitNoCloud
}
