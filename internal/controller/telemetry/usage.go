// Package telemetry exports what clusters use, for chargeback, and the state
// of the fleet, for alerts. It writes nothing.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Setup adds the collectors, and the controller that feeds the meter. Each
// series carries its scope, because both scopes may use the same names.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	kube := mgr.GetClient()
	r := &reconciler{kube: kube, hosts: o.Hosts, scope: s, meter: newMeter(o.Clock)}
	registry := prometheus.WrapRegistererWith(prometheus.Labels{"scope": s.Name}, metrics.Registry)
	return errors.Join(
		registry.Register(r.meter),
		registry.Register(&fleet{kube: kube, scope: s, tenants: o.Tenants, elected: mgr.Elected()}),
		builder.ControllerManagedBy(mgr).
			Named("usage-"+s.Name).
			WithOptions(o.ControllerOptions()).
			For(s.ControlPlanes.New(), builder.WithPredicates(predicate.LabelChangedPredicate{})).
			WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, s.ControlPlanes.ByHostLabel(kube, names.LabelControlPlane))).
			Complete(r),
	)
}

type reconciler struct {
	kube  client.Client
	hosts *host.Pool
	scope scope.Scope
	meter *meter
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	held, err := r.usage(ctx, request.NamespacedName)
	if err == nil {
		r.meter.set(request.NamespacedName, held)
	}
	return reconcile.Result{}, err
}

func (r *reconciler) usage(ctx context.Context, key client.ObjectKey) (usage, error) {
	controlPlane, err := r.scope.ControlPlanes.Get(ctx, r.kube, key)
	if apierrors.IsNotFound(err) {
		return usage{}, nil
	}
	if err != nil {
		return nil, err
	}
	h, err := r.hosts.Connect(ctx, controlPlane)
	if err != nil {
		return nil, err
	}
	pools, err := r.scope.NodePools.Under(ctx, r.kube, key, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, err
	}
	groups := map[string]string{}
	for _, pool := range pools {
		groups[names.OnHost(pool)] = groupName(pool)
	}
	namespace, cluster, vms := controlPlane.HostNamespace(), clusterName(controlPlane), &virtv1.VirtualMachineList{}
	if err := h.Client.List(ctx, vms, client.InNamespace(namespace), client.UnsafeDisableDeepCopy,
		client.MatchingLabels(names.ControlPlaneLabels(names.OnHost(controlPlane)))); err != nil {
		return nil, fmt.Errorf("cannot list the cluster's VMs: %w", err)
	}

	held := usage{}
	for i := range vms.Items {
		vm := &vms.Items[i]
		if !kubevirt.Runs(vm) || vm.Spec.Template == nil {
			continue
		}
		pool := vm.Labels[names.LabelNodePool]
		held[series{nodeSeconds, namespace, cluster, cmp.Or(groups[pool], pool)}]++
		for model, n := range gpu.Devices(&vm.Spec.Template.Spec) {
			held[series{gpuSeconds, namespace, cluster, model}] += n
		}
	}
	return held, nil
}

func clusterName(managed client.Object) string {
	return cmp.Or(managed.GetLabels()[names.LabelCluster], managed.GetName())
}

func groupName(pool scope.NodePool) string { return cmp.Or(pool.Parameters().Group, pool.GetName()) }
