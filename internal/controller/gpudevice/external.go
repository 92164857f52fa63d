package gpudevice

import (
	"context"
	"errors"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/scope"
)

// An external is one GPUDevice's hold on its host.
type external struct {
	*connector
	host    *host.Host
	catalog *catalog.Catalog
}

func holder(device scope.GPUDevice) string { return client.ObjectKeyFromObject(device).String() }

func (e *external) Observe(ctx context.Context, device scope.GPUDevice) (managed.ExternalObservation, error) {
	if meta.WasDeleted(device) {
		return e.observeDeleted(ctx, device)
	}
	model := device.Parameters().Model
	kubevirt, err := gpu.Find(ctx, e.host.Shared)
	if err != nil {
		setReady(device, waiting(err.Error()))
		return managed.ExternalObservation{}, err
	}
	if err := e.count(ctx, device); err != nil {
		return managed.ExternalObservation{}, err
	}

	permits, wanted := gpu.PermitsOf(kubevirt), kubevirt.DeepCopy()
	refusal := e.hold(device)(gpu.PermitsOf(wanted))
	switch {
	case permits.Lists(model) && (refusal == nil || permits.Holds(model, holder(device))):
		// What runs is left alone when the Catalog withdraws a model.
		ready := xpv2.Available()
		if device.Observation().Total == 0 {
			ready.Message = gpu.Advice(model, e.catalog.GPUs[model])
		}
		setReady(device, ready)
	case refusal != nil:
		setReady(device, waiting(refusal.Error()))
	default:
		setReady(device, waiting("adding "+model+" to KubeVirt's permittedHostDevices"))
	}
	// A GPUDevice owns no object, only its hold on an entry of a shared one.
	upToDate := refusal != nil || equality.Semantic.DeepEqual(kubevirt, wanted)
	exists := upToDate || permits.Holds(model, holder(device))
	return setup.Observation(device, exists, upToDate), nil
}

// observeDeleted reads past the cache, which may not show the hold yet.
func (e *external) observeDeleted(ctx context.Context, device scope.GPUDevice) (managed.ExternalObservation, error) {
	kubevirt, err := gpu.Find(ctx, e.host.Live)
	if errors.Is(err, gpu.ErrNoKubeVirt) {
		return managed.ExternalObservation{}, nil
	}
	if err != nil {
		return managed.ExternalObservation{}, err
	}
	return managed.ExternalObservation{ResourceExists: gpu.PermitsOf(kubevirt).Holds(device.Parameters().Model, holder(device))}, nil
}

func (e *external) count(ctx context.Context, device scope.GPUDevice) error {
	model := device.Parameters().Model
	inventory, err := gpu.ReadInventory(ctx, e.host.Shared)
	if err != nil {
		return err
	}
	pools, err := e.scope.NodePools.List(ctx, e.kube, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	inventory.Pools = slices.DeleteFunc(pools, func(pool scope.NodePool) bool {
		if pool.Observation().Waiting == 0 || gpu.PerNode(pool, model) == 0 {
			return true
		}
		// A pool whose host cannot be reached queues on none.
		h, _ := e.hosts.Connect(ctx, pool.DeepCopyObject().(scope.NodePool))
		return h != e.host
	})
	*device.Observation(), _ = inventory.Count(model)
	return nil
}

// hold takes the device's selector from the Catalog alone, so that a team
// cannot expose any other device of the host.
func (e *external) hold(device scope.GPUDevice) func(*gpu.Permits) error {
	return func(permits *gpu.Permits) error {
		model := device.Parameters().Model
		offered, err := e.catalog.InUse(true).GPU(model)
		if err != nil {
			return err
		}
		return permits.Hold(model, offered, holder(device))
	}
}

func (e *external) Create(ctx context.Context, device scope.GPUDevice) (managed.ExternalCreation, error) {
	return managed.ExternalCreation{}, e.editor.Edit(ctx, e.host.Live, e.hold(device))
}

func (e *external) Update(ctx context.Context, device scope.GPUDevice) (managed.ExternalUpdate, error) {
	return managed.ExternalUpdate{}, e.editor.Edit(ctx, e.host.Live, e.hold(device))
}

// Delete only lets go. The sweeper removes the entry after the last VM.
func (e *external) Delete(ctx context.Context, device scope.GPUDevice) (managed.ExternalDelete, error) {
	return managed.ExternalDelete{}, e.editor.Edit(ctx, e.host.Live, func(permits *gpu.Permits) error {
		permits.Release(device.Parameters().Model, holder(device))
		return nil
	})
}

func (e *external) Disconnect(context.Context) error { return nil }

func waiting(message string) xpv2.Condition {
	c := xpv2.Unavailable().WithMessage(message)
	c.Reason = infra.StageCapacity
	return c
}

func setReady(device scope.GPUDevice, c xpv2.Condition) {
	device.SetConditions(c.WithObservedGeneration(device.GetGeneration()))
}
