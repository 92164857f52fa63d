package workers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// A State is what has been read about a pool. Nothing in it is changed.
type State struct {
	Mode         rollout.Mode
	Catalog      *catalog.Catalog
	ControlPlane infra.ControlPlaneObservation
	Fleet        kubevirt.Fleet
	Room         kubevirt.Room

	// Reachable is true while the tenant API answers. Nodes are then all of its Nodes, by name.
	Reachable bool
	Nodes     map[string]*corev1.Node
	// NoRoom is rollout.Pool's.
	NoRoom string
}

// NodeOf returns a VM's Node, or nil. A tenant's admin can make up any Node, so
// only the host says which machines there are, and a Node counts only as its VM's.
func (state State) NodeOf(machine string) *corev1.Node {
	if node := state.Nodes[machine]; node != nil && node.Spec.ProviderID == cloudinit.ProviderID(machine) {
		return node
	}
	return nil
}

// Snapshot puts the pool and its state in the planner's terms.
func (p Pool) Snapshot(state State, now time.Time) (rollout.Snapshot, error) {
	pool, err := p.desired(state, now)
	// What is wrong with a spec must not keep its machines from going.
	if err != nil && state.Mode == rollout.Run {
		return rollout.Snapshot{}, err
	}
	s := rollout.Snapshot{Pool: pool, Orphans: state.Fleet.Orphans(), Reachable: state.Reachable, Limit: p.Limit(state.Catalog, state.Room)}

	for _, node := range state.Nodes {
		s.AnyNodeReady = s.AnyNodeReady || network.IsReady(node)
	}

	need := p.Footprint()
	for i := range state.Fleet.VMs {
		vm := &state.Fleet.VMs[i]
		vmi := state.Fleet.Instances[vm.Name]
		instance, host := kubevirt.InstanceOf(vm, vmi), state.Room.HostOf(vmi)
		if kubevirt.HostDown(host) {
			instance.DownHost = host.Name
		}
		s.Machines = append(s.Machines, rollout.Machine{
			Name: vm.Name, Serial: kubevirt.SerialOf(vm), Record: kubevirt.RecordOf(vm),
			Deleting:  vm.DeletionTimestamp != nil,
			Instance:  instance,
			Node:      p.nodeState(vm, vmi, state.NodeOf(vm.Name)),
			MakesRoom: p.makesRoom(vm, host, need),
		})
	}
	return s, nil
}

func (p Pool) desired(state State, now time.Time) (rollout.Pool, error) {
	pool := rollout.Pool{
		Mode: state.Mode, Replicas: int(p.Spec.DesiredReplicas()), Unwanted: p.Spec.RemoveNodes,
		Offer: p.Revision(state.ControlPlane.CACertHash), MaxSurge: 1, Timeouts: timeouts(state.Catalog.Nodes),
		NoRoom: state.NoRoom, NoMigration: !ptr.Deref(state.Catalog.Nodes.LiveMigration, true),
	}
	p.tuneRepair(&pool)
	if surge := p.Spec.Rollout.MaxSurge; surge != nil {
		pool.MaxSurge = int(*surge)
	}
	if unavailable := p.Spec.Rollout.MaxUnavailable; unavailable != nil {
		pool.MaxUnavailable = int(*unavailable)
	}
	if timeout := p.Spec.Rollout.DrainTimeout; timeout != nil {
		// To the planner zero means no limit, which is the opposite of 0s.
		pool.DrainTimeout = max(timeout.Duration, time.Second)
	}
	if wait := p.Spec.Rollout.WaitForJobs; wait != nil {
		pool.WaitForJobs = wait.Duration
	}

	gate, err := maintenance.At(p.Spec.Maintenance, now)
	if err != nil {
		return pool, err
	}
	pool.Maintenance = rollout.Maintenance{Windowed: gate.HasWindows, Open: gate.Open, Opens: gate.NextOpen, Refresh: p.Spec.Maintenance.Refresh}

	// No kubelet may be newer than its control plane.
	allowed := catalog.Minor(cmp.Or(state.ControlPlane.NodeVersion, state.ControlPlane.Version))
	if pool.Upgrading = older(allowed, catalog.Minor(p.Spec.Version)); pool.Upgrading {
		if pool.Offer.Version, pool.Offer.Image, err = imageFor(allowed, state); err != nil {
			return pool, err
		}
	}
	return pool, errors.Join(append(Faults(&p.Spec.NodeGroup), TuningFaults(p.Spec.NodeTuning, p.Spec.Size)...)...)
}

// imageFor finds an image of a minor that an upgrade passes through. One that
// the Catalog has withdrawn will do.
func imageFor(minor string, state State) (release, image string, err error) {
	if offered := state.Catalog.Versions[minor]; offered.Patch != "" && offered.Image != "" {
		return offered.Patch, state.Catalog.MirrorImage(offered.Image), nil
	}
	for i := range state.Fleet.VMs {
		if running := kubevirt.RecordOf(&state.Fleet.VMs[i]).Revision; catalog.Minor(running.Version) == minor {
			return running.Version, running.Image, nil
		}
	}
	return "", "", fmt.Errorf("nodes must stay at %s until the control plane is upgraded, and the Catalog has no image of it: add one", minor)
}

// older reports whether version a is below b. It is false if either is unknown.
func older(a, b string) bool {
	first, errA := version.ParseGeneric(a)
	second, errB := version.ParseGeneric(b)
	return errA == nil && errB == nil && first.LessThan(second)
}

func timeouts(n catalogv1.Nodes) rollout.Timeouts {
	return rollout.Timeouts{
		Token: n.TokenLifetime.Duration(), Join: n.JoinTimeout.Duration(), Startup: n.StartupTimeout.Duration(),
		Unready: n.UnreadyTimeout.Duration(), Backoff: n.RepairBackoff.Duration(), Capacity: n.CapacityTimeout.Duration(),
		Detach: n.DetachTimeout.Duration(), Evacuation: n.EvacuationTimeout.Duration(), Migration: n.MigrationTimeout.Duration(),
	}
}

func (p Pool) nodeState(vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance, node *corev1.Node) *rollout.Node {
	if node == nil {
		return nil
	}
	return &rollout.Node{
		Ready:           network.IsReady(node),
		LostInMigration: lostAfter(node, kubevirt.MigratedAt(vmi)),
		LacksGPUs:       p.Spec.AwaitGPUs && len(gpusOf(kubevirt.Footprint(vm))) > 0 && !gpushare.Advertised(node),
		Cordoned:        node.Spec.Unschedulable,
		HasVolumes:      len(node.Status.VolumesAttached) > 0,
	}
}

// lostAfter reports whether a Node's kubelet fell silent just after the given time.
func lostAfter(node *corev1.Node, at time.Time) bool {
	// Kubernetes takes up to a minute to notice.
	const window = 2 * time.Minute
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		since := c.LastTransitionTime.Sub(at)
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionUnknown && !at.IsZero() && since >= 0 && since <= window
	})
}
