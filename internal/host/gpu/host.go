package gpu

import (
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/util/retry"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ErrNoKubeVirt means that a host has no KubeVirt resource.
var ErrNoKubeVirt = errors.New("the host has no KubeVirt resource: install KubeVirt, and check it with `skerry doctor`")

// Find returns a host's KubeVirt resource. KubeVirt allows only one.
func Find(ctx context.Context, host client.Reader) (*virtv1.KubeVirt, error) {
	list := &virtv1.KubeVirtList{}
	if err := host.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("cannot read the KubeVirt resource: %w", err)
	}
	if len(list.Items) == 0 {
		return nil, ErrNoKubeVirt
	}
	return &list.Items[0], nil
}

// An Editor changes KubeVirt resources without losing other writers' changes.
type Editor struct {
	// mu spares the provider's workers from conflicts with each other.
	mu sync.Mutex
}

// Edit applies a change to the current resource, and writes it if it differs.
// The host must not be read through a cache.
func (e *Editor) Edit(ctx context.Context, host client.Client, change func(*Permits) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		before, err := Find(ctx, host)
		if err != nil {
			return err
		}
		after := before.DeepCopy()
		if err := change(PermitsOf(after)); err != nil || equality.Semantic.DeepEqual(before, after) {
			return err
		}
		if err := host.Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return fmt.Errorf("cannot change KubeVirt's permittedHostDevices: %w", err)
		}
		return nil
	})
}

// ReadInventory reads a host's Nodes and instances. They must not be changed.
func ReadInventory(ctx context.Context, host client.Reader) (Inventory, error) {
	nodes, instances := &corev1.NodeList{}, &virtv1.VirtualMachineInstanceList{}
	if err := host.List(ctx, nodes, client.UnsafeDisableDeepCopy); err != nil {
		return Inventory{}, fmt.Errorf("cannot list the host's Nodes: %w", err)
	}
	if err := host.List(ctx, instances, client.UnsafeDisableDeepCopy); err != nil {
		return Inventory{}, fmt.Errorf("cannot list the host's VirtualMachineInstances: %w", err)
	}
	return Inventory{Nodes: nodes.Items, Instances: instances.Items}, nil
}

// InUse returns the models of a host's instances, and of its stopped VMs,
// which could not start again without them.
func InUse(ctx context.Context, host client.Reader) (map[string]bool, error) {
	vms, instances := &virtv1.VirtualMachineList{}, &virtv1.VirtualMachineInstanceList{}
	if err := errors.Join(host.List(ctx, vms), host.List(ctx, instances)); err != nil {
		return nil, fmt.Errorf("cannot tell which GPU models are in use: %w", err)
	}
	models := map[string]bool{}
	note := func(spec *virtv1.VirtualMachineInstanceSpec) {
		for model := range Devices(spec) {
			models[model] = true
		}
	}
	for i := range vms.Items {
		if template := vms.Items[i].Spec.Template; template != nil {
			note(&template.Spec)
		}
	}
	for i := range instances.Items {
		note(&instances.Items[i].Spec)
	}
	return models, nil
}
