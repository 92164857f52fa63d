// Package nodepool reconciles NodePools. Observe reads the host and the tenant
// and has the rollout planner decide; Update and Delete take its steps. This is
// the only place that creates or deletes a VM.
package nodepool

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/arbiter"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// Setup returns the NodePool controller, together with the arbiter that gives it GPUs.
func Setup() setup.Controller {
	gpus := &arbiter.Arbiter{}
	return func(mgr manager.Manager, o setup.Options, s scope.Scope) error {
		if err := gpus.Setup(mgr, o, s); err != nil {
			return err
		}
		return add(mgr, o, s, gpus)
	}
}

func add(mgr manager.Manager, o setup.Options, s scope.Scope, gpus *arbiter.Arbiter) error {
	kube, pools := mgr.GetClient(), s.NodePools
	c := &controller{Options: o, scope: s, arbiter: gpus, kube: kube, live: mgr.GetAPIReader(), events: setup.NewRecorder(mgr, "nodepool-"+s.Name)}
	b, reconciler := setup.Managed(mgr, o, s, pools, &c.requeue, c, significant)

	return b.
		Watches(s.ControlPlanes.New(), pools.ByControlPlane(kube), builder.WithPredicates(controlPlaneChanged())).
		Watches(&catalogv1.Catalog{}, pools.All(kube)).
		WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, pools.ByHostLabel(kube, names.LabelNodePool))).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &virtv1.VirtualMachineInstance{}, pools.ByHostLabel(kube, names.LabelNodePool))).
		WatchesRawSource(o.Hosts.Watch(host.Owned, kubevirt.LauncherKind(), pools.ByHostLabel(kube, names.LabelNodePool), predicate.LabelChangedPredicate{})).
		WatchesRawSource(o.Hosts.Watch(host.Owned, &virtv1.VirtualMachine{}, c.unreadyNeighbours(), onlyDeletions())).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &corev1.ResourceQuota{}, c.unreadyNeighbours())).
		WatchesRawSource(o.Hosts.Watch(host.Shared, &corev1.Node{}, pools.All(kube), setup.Changed(kubevirt.OfferChanged))).
		WatchesRawSource(o.Tenants.Watch(s, tenant.Nodes, func(ctx context.Context, controlPlane client.ObjectKey) []reconcile.Request {
			return pools.RequestsUnder(ctx, kube, controlPlane)
		})).
		WatchesRawSource(gpus.Answers(s)).
		Complete(reconciler)
}

type controller struct {
	setup.Options
	scope   scope.Scope
	arbiter *arbiter.Arbiter
	kube    client.Client
	live    client.Reader
	events  event.Recorder
	requeue setup.Requeuer
	// memories holds a *memory for each pool's key.
	memories sync.Map
}

// memory is what one reconcile of a pool leaves for the next. A restart loses
// it, which only makes waits start anew.
type memory struct {
	uid      types.UID
	planner  rollout.Memory
	consoles map[string]console
	// lastSerial runs ahead of the status, which keeps it across restarts.
	lastSerial int
	// So do these two. planned is true once they no longer come from the status.
	waitingSince, lastReclaim *metav1.Time
	planned                   bool
}

// Connect reaches the host. It never dials the tenant, which may be dead.
func (c *controller) Connect(ctx context.Context, pool scope.NodePool) (managed.TypedExternalClient[scope.NodePool], error) {
	h, err := c.Hosts.Connect(ctx, pool)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the host: %w", err)
	}
	key := client.ObjectKeyFromObject(pool)
	known, ok := c.memories.Load(key)
	if !ok || known.(*memory).uid != pool.GetUID() {
		known = &memory{uid: pool.GetUID()}
		c.memories.Store(key, known)
	}
	return &external{controller: c, host: h, memory: known.(*memory), resource: pool}, nil
}

func (e *external) requeueAfter(d time.Duration) {
	e.requeue.After(client.ObjectKeyFromObject(e.resource), d)
}
