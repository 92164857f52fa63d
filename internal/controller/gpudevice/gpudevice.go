// Package gpudevice keeps each GPUDevice's model permitted on its host, and
// its counts current.
package gpudevice

import (
	"context"
	"errors"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/scope"
)

// countDelay folds changes of the counts, each of which wakes every GPUDevice.
const countDelay = 3 * time.Second

// Setup adds the controller, and the sweeper of unused entries.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	kube := mgr.GetClient()
	c := &connector{kube: kube, hosts: o.Hosts, scope: s, editor: &gpu.Editor{}}
	recount := setup.EnqueueAfter(countDelay, func(ctx context.Context, _ client.Object) []reconcile.Request {
		return s.GPUDevices.Requests(ctx, kube)
	})
	// The counts move with every team's VMs, and only people read them.
	neverSignificant := func(_, _ scope.GPUDevice) bool { return false }
	b, reconciler := setup.Managed(mgr, o, s, s.GPUDevices, &setup.Requeuer{}, c, neverSignificant)
	err := b.
		Watches(&catalogv1.Catalog{}, s.GPUDevices.All(kube)).
		Watches(s.NodePools.New(), recount, builder.WithPredicates(setup.Changed(func(old, pool scope.NodePool) bool {
			return len(pool.Parameters().GPUs) > 0 && old.Observation().Waiting != pool.Observation().Waiting
		}))).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &virtv1.KubeVirt{}, s.GPUDevices.All(kube), permitsChanged)).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &virtv1.VirtualMachineInstance{}, recount, hasDevices)).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &corev1.Node{}, recount, setup.Changed(func(old, node *corev1.Node) bool {
			return old.Spec.Unschedulable != node.Spec.Unschedulable || !equality.Semantic.DeepEqual(old.Status.Allocatable, node.Status.Allocatable)
		}))).
		Complete(reconciler)
	return errors.Join(err, setupSweeper(mgr, o, s, c.editor))
}

var (
	permitsChanged = predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{})

	hasDevices = predicate.NewPredicateFuncs(gpu.HasDevices)
)

type connector struct {
	kube   client.Client
	hosts  *host.Pool
	scope  scope.Scope
	editor *gpu.Editor
}

func (c *connector) Connect(ctx context.Context, device scope.GPUDevice) (managed.TypedExternalClient[scope.GPUDevice], error) {
	h, err := c.hosts.Connect(ctx, device)
	if err != nil {
		return nil, err
	}
	choices, err := catalog.Load(ctx, c.kube)
	if err != nil {
		return nil, err
	}
	return &external{connector: c, host: h, catalog: choices}, nil
}
