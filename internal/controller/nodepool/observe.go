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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// A pass is one reconcile of one pool.
type pass struct {
	*controller
	host     *host.Host
	memory   *memory
	resource scope.NodePool
	// wasReady is the Ready condition that the pass found.
	wasReady xpv2.Condition

	pool  workers.Pool
	world workers.World
	// tenant is nil unless the world is Reachable.
	tenant *tenant.Cluster
	// obstacle says why it is not, where more is known than that it does not answer.
	obstacle string

	plan rollout.Result
	// undressed are the Nodes whose labels or taints are out of date, as they should be.
	undressed []*corev1.Node
	// evictable holds the pods that a drain has yet to move, by node.
	evictable map[string][]corev1.Pod
}

// Observe plans, and reports where the pool stands.
func (p *pass) Observe(ctx context.Context, _ scope.NodePool) (managed.ExternalObservation, error) {
	p.wasReady = p.resource.GetCondition(xpv2.TypeReady)
	if err := p.readWorld(ctx); err != nil {
		return managed.ExternalObservation{}, err
	}
	deleted := meta.WasDeleted(p.resource)
	// A cache may lag behind our own writes, so it never justifies adding or
	// giving up a machine, nor letting go of the pool.
	err := p.decide(ctx, p.host.Client)
	if err == nil && (p.plan.Decisive() || deleted && p.world.Fleet.Empty()) {
		if p.plan.Repairs() {
			p.confirmTenant(ctx)
		}
		err = p.decide(ctx, p.host.Live)
	}
	if err != nil {
		return managed.ExternalObservation{}, err
	}
	if deleted && p.world.Fleet.Empty() {
		p.memories.Delete(client.ObjectKeyFromObject(p.resource))
		return managed.ExternalObservation{ResourceExists: false}, nil
	}

	p.memory.planner = p.plan.Memory
	p.memory.lastSerial = max(p.memory.lastSerial, int(p.resource.Observation().LastSerial), p.world.Fleet.LastSerial())
	if !p.plan.Wake.IsZero() {
		p.wakeIn(p.plan.Wake.Sub(p.Clock.Now()))
	}
	p.report()
	// A pool that needs no VM exists without one.
	exists := p.memory.lastSerial > 0 || !p.plan.Decisive()
	return setup.Observation(p.resource, exists, len(p.plan.Steps) == 0 && len(p.undressed) == 0), nil
}

// readWorld reads all but the pool's own objects.
func (p *pass) readWorld(ctx context.Context) error {
	var err error
	if p.world.Catalog, err = catalog.Load(ctx, p.kube); err != nil {
		return err
	}
	if p.world.Room, err = kubevirt.ReadRoom(ctx, p.host.Shared, p.resource.HostNamespace()); err != nil {
		return err
	}

	deleted := meta.WasDeleted(p.resource)
	controlPlane, err := p.scope.ControlPlaneOf(ctx, p.kube, p.resource)
	if apierrors.IsNotFound(err) {
		p.pool = workers.PoolOf(p.resource, "")
		p.obstacle = fmt.Sprintf("there is no ControlPlane %q", p.pool.Spec.ControlPlane)
		if deleted {
			p.world.Mode = rollout.Teardown
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the ControlPlane: %w", err)
	}
	p.pool = workers.PoolOf(p.resource, names.OnHost(controlPlane))
	p.world.ControlPlane = *controlPlane.Observation()

	switch {
	case deleted:
		going, err := scope.Going(ctx, p.live, controlPlane)
		if going {
			p.world.Mode = rollout.Teardown
		}
		if going || err != nil {
			return err
		}
		p.world.Mode = rollout.Remove
	case p.world.ControlPlane.Power.Hibernating():
		p.world.Mode = rollout.Hibernate
	}
	switch {
	case meta.WasDeleted(controlPlane):
		p.obstacle = "its ControlPlane is being deleted"
	case controlPlane.HostNamespace() != p.pool.Namespace:
		p.obstacle = fmt.Sprintf("its ControlPlane runs in namespace %s: set targetNamespace to that", controlPlane.HostNamespace())
	case p.world.ControlPlane.Power != infra.PowerAsleep:
		p.readTenant(ctx, controlPlane)
	}
	return nil
}

func (p *pass) readTenant(ctx context.Context, controlPlane scope.ControlPlane) {
	cluster, err := p.Tenants.Connect(ctx, p.host, controlPlane)
	if err != nil {
		// Until it serves, the ControlPlane says why not, and a change of it wakes the pool.
		if p.world.ControlPlane.Serving {
			p.obstacle = err.Error()
			p.wakeIn(retryTenant)
		}
		return
	}
	nodes, err := cluster.Nodes()
	if err != nil {
		return
	}
	// Halfway through a rotation, a new VM would pin one CA and be recorded under another.
	if pins, _ := cloudinit.Pins(cluster.Config.CAData); !slices.Contains(pins, p.world.ControlPlane.CACertHash) {
		p.obstacle = "the cluster's certificate authority is changing"
		return
	}
	p.tenant, p.world.Reachable = cluster, true
	p.world.Nodes = make(map[string]*corev1.Node, len(nodes))
	for _, node := range nodes {
		p.world.Nodes[node.Name] = node
	}
}

// confirmTenant asks the tenant itself. A watch on an API that hangs stays open
// for most of a minute, in which its silence would pass for the nodes' fault.
func (p *pass) confirmTenant(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, retryTenant)
	defer cancel()
	if _, err := p.tenant.Clientset.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		p.tenant, p.world.Reachable, p.world.Nodes = nil, false, nil
		p.wakeIn(retryTenant)
	}
}

// decide plans from the pool's objects as the reader has them.
func (p *pass) decide(ctx context.Context, reader client.Reader) error {
	var err error
	if p.world.Fleet, err = kubevirt.ReadFleet(ctx, reader, p.pool.Namespace, p.pool.Name); err != nil {
		return err
	}
	if p.pool.Capped(p.world.Catalog) {
		if p.world.Room.Neighbours, err = kubevirt.ReadNeighbours(ctx, reader, p.pool.Namespace); err != nil {
			return err
		}
	}

	now := p.Clock.Now()
	snapshot, err := p.pool.Snapshot(p.world, now)
	if err != nil {
		p.refuse(infra.StageRollout, err)
		return err
	}
	p.findEvictable(ctx, snapshot.Machines)
	p.findAttachments(ctx, snapshot.Machines)
	p.readConsoles(ctx, snapshot, now)
	p.findUndressed(snapshot.Machines)
	p.plan = rollout.Plan(snapshot, p.memory.planner, now)
	return nil
}

func (p *pass) findUndressed(machines []rollout.Machine) {
	p.undressed = nil
	for i, m := range machines {
		if m.Node == nil || m.Stage() == rollout.StageLeaving {
			continue
		}
		registered := p.world.Fleet.VMs[i].Annotations[kubevirt.AnnotationRegisters]
		if node := p.pool.SyncNode(p.world.NodeOf(m.Name), registered); node != nil {
			p.undressed = append(p.undressed, node)
		}
	}
}

// Disconnect has nothing to do: connections are shared and outlive a pass.
func (p *pass) Disconnect(context.Context) error { return nil }
