package nodepool

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// retryTenant is when to look again at a tenant whose recovery no watch would report.
const retryTenant = 5 * time.Second

// An external serves one reconcile of one pool.
type external struct {
	*controller
	host     *host.Host
	memory   *memory
	resource scope.NodePool
	// wasReady is the Ready condition at the start of the reconcile.
	wasReady xpv2.Condition

	pool  workers.Pool
	state workers.State
	// tenant is nil unless the state is Reachable.
	tenant *tenant.Cluster
	// blocker says why it is not, where more is known than that it does not answer.
	blocker string

	plan rollout.Result
	// gpuRequest is set if the plan is short of GPUs, and outOfStep if the arbiter
	// sees no such lack, because its cache or ours is behind.
	gpuRequest *infra.GPURequest
	outOfStep  bool
	// unsynced are the Nodes whose labels or taints are out of date, as they should be.
	unsynced []*corev1.Node
	// mislabelled are the launcher pods to add to the load balancers, or to remove.
	mislabelled []kubevirt.Launcher
	// evictable holds the pods that a drain has yet to move, by node.
	evictable map[string][]corev1.Pod
}

// Observe plans, and reports where the pool stands.
func (e *external) Observe(ctx context.Context, _ scope.NodePool) (managed.ExternalObservation, error) {
	e.wasReady = e.resource.GetCondition(xpv2.TypeReady)
	if err := e.readState(ctx); err != nil {
		return managed.ExternalObservation{}, err
	}
	deleted := meta.WasDeleted(e.resource)
	// A cache may lag behind our own writes, so it never justifies adding or
	// giving up a machine, nor letting go of the pool.
	err := e.decide(ctx, e.host.Client)
	if err == nil && (e.plan.Decisive() || e.outOfStep || deleted && e.state.Fleet.Empty()) {
		if e.plan.Repairs() {
			e.confirmTenant(ctx)
		}
		err = e.decide(ctx, e.host.Live)
	}
	if err != nil {
		return managed.ExternalObservation{}, err
	}
	if deleted && e.state.Fleet.Empty() {
		e.memories.Delete(client.ObjectKeyFromObject(e.resource))
		return managed.ExternalObservation{ResourceExists: false}, nil
	}

	if e.outOfStep {
		e.requeueAfter(retryTenant)
	}
	e.memory.planner, e.memory.planned = e.plan.Memory, e.memory.planned || e.state.Reachable
	e.memory.lastSerial = max(e.memory.lastSerial, int(e.resource.Observation().LastSerial), e.state.Fleet.LastSerial())
	if !e.plan.Wake.IsZero() {
		e.requeueAfter(e.plan.Wake.Sub(e.Clock.Now()))
	}
	e.report()
	// A pool that needs no VM exists without one.
	exists := e.memory.lastSerial > 0 || !e.plan.Decisive()
	return setup.Observation(e.resource, exists, len(e.plan.Steps) == 0 && len(e.unsynced) == 0 && len(e.mislabelled) == 0), nil
}

// readState reads all but the pool's own objects.
func (e *external) readState(ctx context.Context) error {
	var err error
	if e.state.Catalog, err = catalog.Load(ctx, e.kube); err != nil {
		return err
	}
	if e.state.Room, err = kubevirt.ReadRoom(ctx, e.host.Shared, e.resource.HostNamespace()); err != nil {
		return err
	}

	deleted := meta.WasDeleted(e.resource)
	controlPlane, err := e.scope.ControlPlaneOf(ctx, e.kube, e.resource)
	if apierrors.IsNotFound(err) {
		e.pool = workers.PoolOf(e.resource, "")
		e.blocker = fmt.Sprintf("there is no ControlPlane %q", e.pool.Spec.ControlPlane)
		if deleted {
			e.state.Mode = rollout.Teardown
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the ControlPlane: %w", err)
	}
	e.pool = workers.PoolOf(e.resource, names.OnHost(controlPlane))
	e.state.ControlPlane = *controlPlane.Observation()

	switch {
	case deleted:
		going, err := scope.Going(ctx, e.live, controlPlane)
		if going {
			e.state.Mode = rollout.Teardown
		}
		if going || err != nil {
			return err
		}
		e.state.Mode = rollout.Remove
	case e.state.ControlPlane.Power.Hibernating() && e.state.ControlPlane.Restore != "" && (e.state.ControlPlane.Lost != "" || !e.state.ControlPlane.Serving):
		// A restore must not wait for the API that it is to bring back.
		e.state.Mode = rollout.Teardown
		return nil
	case e.state.ControlPlane.Power.Hibernating():
		e.state.Mode = rollout.Hibernate
	}
	switch {
	case meta.WasDeleted(controlPlane):
		e.blocker = "its ControlPlane is being deleted"
	case controlPlane.HostNamespace() != e.pool.Namespace:
		e.blocker = fmt.Sprintf("its ControlPlane runs in namespace %s: set targetNamespace to that", controlPlane.HostNamespace())
	case e.state.ControlPlane.Power != infra.PowerAsleep:
		e.readTenant(ctx, controlPlane)
	}
	// Going to sleep stops every pod anyway, and waits for this pool's VMs.
	if e.state.Mode == rollout.Remove && !e.state.ControlPlane.Power.Hibernating() {
		e.state.NoRoom, err = e.whyNoRoom(ctx)
	}
	return err
}

func (e *external) readTenant(ctx context.Context, controlPlane scope.ControlPlane) {
	cluster, err := e.Tenants.Connect(ctx, e.host, controlPlane)
	if err != nil {
		// Until it serves, the ControlPlane says why not, and a change of it wakes the pool.
		if e.state.ControlPlane.Serving {
			e.blocker = err.Error()
			e.requeueAfter(retryTenant)
		}
		return
	}
	nodes, err := cluster.Nodes()
	if err != nil {
		return
	}
	if nodes, err = e.withClaimableGPUs(ctx, cluster, nodes); err != nil {
		e.blocker = truncated(err).Error()
		return
	}
	// Halfway through a rotation, a new VM would pin one CA and be recorded under another.
	if pins, _ := cloudinit.Pins(cluster.Config.CAData); !slices.Contains(pins, e.state.ControlPlane.CACertHash) {
		e.blocker = "the cluster's certificate authority is changing"
		return
	}
	e.tenant, e.state.Reachable = cluster, true
	e.state.Nodes = make(map[string]*corev1.Node, len(nodes))
	for _, node := range nodes {
		e.state.Nodes[node.Name] = node
	}
}

// confirmTenant asks the tenant itself. A watch on an API that hangs stays open
// for most of a minute, in which its silence would pass for the nodes' fault.
// So would a datastore that has lost their Nodes.
func (e *external) confirmTenant(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, retryTenant)
	defer cancel()
	known := e.state.ControlPlane.ClusterUID
	if uid, err := e.tenant.UID(ctx); err != nil || known != "" && string(uid) != known {
		e.tenant, e.state.Reachable, e.state.Nodes = nil, false, nil
		e.requeueAfter(retryTenant)
	}
}

// decide plans from the pool's objects as the reader has them.
func (e *external) decide(ctx context.Context, reader client.Reader) error {
	var err error
	if e.state.Fleet, err = kubevirt.ReadFleet(ctx, reader, e.pool.Namespace, e.pool.Name); err != nil {
		return err
	}
	if len(e.pool.Spec.GPUs) > 0 {
		if e.state.Room.Neighbours, err = kubevirt.ReadNeighbours(ctx, reader, e.pool.Namespace); err != nil {
			return err
		}
	}

	now := e.Clock.Now()
	snapshot, err := e.pool.Snapshot(e.state, now)
	if err != nil {
		e.setUnready(infra.StageRollout, err)
		return err
	}
	e.findEvictable(ctx, snapshot.Machines)
	e.findAttachments(ctx, snapshot.Machines)
	e.readConsoles(ctx, snapshot, now)
	e.findUnsynced(snapshot.Machines)
	e.plan = rollout.Plan(snapshot, e.memory.planner, now)
	if err := e.askForGPUs(ctx, snapshot, now); err != nil {
		return err
	}
	return e.findMislabelled(ctx, snapshot)
}

func (e *external) findUnsynced(machines []rollout.Machine) {
	e.unsynced = nil
	for i, m := range machines {
		if m.Node == nil || m.Stage() == rollout.StageLeaving {
			continue
		}
		registered := e.state.Fleet.VMs[i].Annotations[kubevirt.AnnotationRegisters]
		hostNode := e.state.Room.HostOf(e.state.Fleet.Instances[m.Name])
		if node := e.pool.SyncNode(e.state.NodeOf(m.Name), registered, hostNode); node != nil {
			e.unsynced = append(e.unsynced, node)
		}
	}
}

// Disconnect has nothing to do: connections are shared and outlive a reconcile.
func (e *external) Disconnect(context.Context) error { return nil }
