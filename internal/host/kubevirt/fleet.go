package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
)

// A Fleet is what one pool has on the host. It shares memory with the cache
// that it was read from: copy before changing.
type Fleet struct {
	// VMs are sorted by serial.
	VMs       []virtv1.VirtualMachine
	Instances map[string]*virtv1.VirtualMachineInstance
	// Secrets names the cloud-init Secrets.
	Secrets []string
}

// ReadFleet reads a pool's objects, but not what its Secrets hold.
func ReadFleet(ctx context.Context, host client.Reader, namespace, pool string) (Fleet, error) {
	var secrets metav1.PartialObjectMetadataList
	secrets.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("SecretList"))
	if err := host.List(ctx, &secrets, ofPool(namespace, pool)...); err != nil {
		return Fleet{}, fmt.Errorf("cannot list the pool's Secrets: %w", err)
	}
	fleet, err := ReadMachines(ctx, host, namespace, pool)
	for _, secret := range secrets.Items {
		fleet.Secrets = append(fleet.Secrets, secret.Name)
	}
	slices.Sort(fleet.Secrets)
	return fleet, err
}

// ReadMachines is ReadFleet for someone who may not list Secrets.
func ReadMachines(ctx context.Context, host client.Reader, namespace, pool string) (Fleet, error) {
	var (
		vms  virtv1.VirtualMachineList
		vmis virtv1.VirtualMachineInstanceList
	)
	for _, list := range []client.ObjectList{&vms, &vmis} {
		if err := host.List(ctx, list, ofPool(namespace, pool)...); err != nil {
			return Fleet{}, fmt.Errorf("cannot read the pool's VMs: %w", err)
		}
	}
	fleet := Fleet{VMs: vms.Items, Instances: map[string]*virtv1.VirtualMachineInstance{}}
	slices.SortFunc(fleet.VMs, func(a, b virtv1.VirtualMachine) int { return SerialOf(&a) - SerialOf(&b) })
	for i := range vmis.Items {
		fleet.Instances[vmis.Items[i].Name] = &vmis.Items[i]
	}
	return fleet, nil
}

func ofPool(namespace, pool string) []client.ListOption {
	return []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{names.LabelNodePool: pool}, client.UnsafeDisableDeepCopy}
}

// VM returns the VM of that name, or nil.
func (f Fleet) VM(name string) *virtv1.VirtualMachine {
	for i := range f.VMs {
		if f.VMs[i].Name == name {
			return &f.VMs[i]
		}
	}
	return nil
}

// Orphans names the Secrets whose VM is gone. While its instance still runs,
// a kubelet could register its Node again.
func (f Fleet) Orphans() []string {
	return slices.DeleteFunc(slices.Clone(f.Secrets), func(name string) bool {
		return f.Instances[name] != nil || f.VM(name) != nil
	})
}

// LastSerial is the serial of the newest VM, or zero.
func (f Fleet) LastSerial() int {
	if len(f.VMs) == 0 {
		return 0
	}
	return SerialOf(&f.VMs[len(f.VMs)-1])
}

// Empty is true once nothing of the pool is left.
func (f Fleet) Empty() bool { return len(f.VMs)+len(f.Secrets) == 0 }

// Room is what decides whether a namespace can have another VM. Like a Fleet,
// it shares memory with a cache.
type Room struct {
	Hosts  []corev1.Node
	Quotas []corev1.ResourceQuota
	// Neighbours are all of Skerry's VMs in the namespace. See ReadNeighbours.
	Neighbours []virtv1.VirtualMachine
}

// ReadRoom reads the host's nodes and the namespace's quotas. With an error
// it still returns whichever it could read.
func ReadRoom(ctx context.Context, host client.Reader, namespace string) (Room, error) {
	var (
		hosts  corev1.NodeList
		quotas corev1.ResourceQuotaList
	)
	err := errors.Join(
		host.List(ctx, &hosts, client.UnsafeDisableDeepCopy),
		host.List(ctx, &quotas, client.InNamespace(namespace), client.UnsafeDisableDeepCopy),
	)
	if err != nil {
		err = fmt.Errorf("cannot read the host's nodes and quotas: %w", err)
	}
	slices.SortFunc(quotas.Items, func(a, b corev1.ResourceQuota) int { return strings.Compare(a.Name, b.Name) })
	return Room{Hosts: hosts.Items, Quotas: quotas.Items}, err
}

// ReadNeighbours reads the VMs that count towards a namespace's cap on GPUs.
func ReadNeighbours(ctx context.Context, host client.Reader, namespace string) ([]virtv1.VirtualMachine, error) {
	var vms virtv1.VirtualMachineList
	if err := host.List(ctx, &vms, client.InNamespace(namespace), client.MatchingLabels{names.LabelManagedBy: names.ManagedBy}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("cannot read the namespace's VMs: %w", err)
	}
	return vms.Items, nil
}
