package gpudevice

import (
	"context"
	"errors"
	"time"

	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/scope"
)

// A sweeper removes Skerry's entries that nothing needs any more. A GPUDevice
// cannot do that itself: it may go before the VMs that use its model.
type sweeper struct {
	hosts  *host.Pool
	editor *gpu.Editor
	resync time.Duration
}

func setupSweeper(mgr manager.Manager, o setup.Options, s scope.Scope, editor *gpu.Editor) error {
	sweep := setup.EnqueueAfter(time.Second, func(context.Context, client.Object) []reconcile.Request {
		return []reconcile.Request{{}}
	})
	return builder.ControllerManagedBy(mgr).
		Named("gpu-sweeper-" + s.Name).
		WithOptions(o.ControllerOptions()).
		WatchesRawSource(source.Func(func(_ context.Context, queue setup.Queue) error {
			queue.Add(reconcile.Request{}) // The last GPUDevice may have gone just before a restart.
			return nil
		})).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &virtv1.KubeVirt{}, sweep, permitsChanged)).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &virtv1.VirtualMachineInstance{}, sweep, hasDevices)).
		WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, sweep, hasDevices)).
		Complete(&sweeper{hosts: o.Hosts, editor: editor, resync: o.Resync})
}

func (s *sweeper) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err := s.hosts.Own()
	for _, h := range s.hosts.Connected() {
		if failure := s.sweep(ctx, h); !errors.Is(failure, gpu.ErrNoKubeVirt) {
			err = errors.Join(err, failure)
		}
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	// Nothing tells us when somebody else deletes a stopped VM.
	return reconcile.Result{RequeueAfter: s.resync}, nil
}

func (s *sweeper) sweep(ctx context.Context, h *host.Host) error {
	kubevirt, err := gpu.Find(ctx, h.Shared)
	if err != nil || len(gpu.PermitsOf(kubevirt).Unheld()) == 0 {
		return err
	}
	return s.editor.Edit(ctx, h.Live, func(permits *gpu.Permits) error {
		inUse, err := gpu.InUse(ctx, h.Live)
		if err == nil {
			permits.Prune(inUse)
		}
		return err
	})
}
