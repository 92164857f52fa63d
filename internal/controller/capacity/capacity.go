// Package capacity keeps a HostCapacity for each ClusterProviderConfig that has
// labels. Functions cannot ask a host, so they place new clusters by those.
package capacity

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	// interval is how often a host is asked whether it is there, and timeout how long it has to answer.
	interval = 15 * time.Second
	timeout  = 5 * time.Second
)

type controller struct {
	setup.Options
	kube client.Client
}

// Setup adds the controller. Clusters are placed in the namespaced scope only.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	if s.ClusterScoped {
		return nil
	}
	c := controller{o, mgr.GetClient()}
	return builder.ControllerManagedBy(mgr).Named("host-capacity").WithOptions(o.ControllerOptions()).
		For(&infra.ClusterProviderConfig{}).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &corev1.Node{}, setup.EnqueueAfter(time.Second, c.everyConfig), setup.Changed(kubevirt.OfferChanged))).
		Complete(c)
}

func (c controller) everyConfig(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
	configs := &infra.ClusterProviderConfigList{}
	_ = c.kube.List(ctx, configs) // If the cache cannot be read, the next round makes up for it.
	for _, config := range configs.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: config.Name}})
	}
	return requests
}

func (c controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	config, record := &infra.ClusterProviderConfig{}, &infra.HostCapacity{ObjectMeta: metav1.ObjectMeta{Name: request.Name}}
	if err := c.kube.Get(ctx, request.NamespacedName, config); client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if len(config.Labels) == 0 || config.DeletionTimestamp != nil {
		if err := c.kube.Get(ctx, request.NamespacedName, record); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return reconcile.Result{}, client.IgnoreNotFound(c.kube.Delete(ctx, record))
	}

	if _, err := controllerutil.CreateOrUpdate(ctx, c.kube, record, func() error {
		record.Labels = config.Labels
		return controllerutil.SetControllerReference(config, record, c.kube.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	}); err != nil {
		return reconcile.Result{}, fmt.Errorf("cannot write HostCapacity %s: %w", record.Name, err)
	}
	status, err := c.measure(ctx, config, record.Status)
	if err != nil {
		if status = *record.Status.DeepCopy(); status.Reachable {
			c.Log.Info("A host does not answer, so no cluster is placed on it", "host", config.Name, "error", err)
		}
		status.Reachable = false
	}
	if !equality.Semantic.DeepEqual(status, record.Status) {
		record.Status = status
		if err := c.kube.Status().Update(ctx, record); err != nil {
			return reconcile.Result{}, fmt.Errorf("cannot write the status of HostCapacity %s: %w", record.Name, err)
		}
	}
	return reconcile.Result{RequeueAfter: interval}, nil
}

func (c controller) measure(ctx context.Context, config *infra.ClusterProviderConfig, last infra.HostCapacityStatus) (infra.HostCapacityStatus, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	site, err := catalog.Load(ctx, c.kube)
	if err != nil {
		return last, err
	}
	h, err := c.Hosts.Open(ctx, config.HostKubeconfig())
	if err != nil {
		return last, err
	}
	// The caches would go on answering for a host that is down.
	if err := h.Ping(ctx); err != nil {
		return last, err
	}
	inventory, err := gpu.ReadInventory(ctx, h.Shared)
	return count(inventory, slices.Collect(maps.Keys(site.GPUs)), last), err
}
