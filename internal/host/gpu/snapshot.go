package gpu

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Records are all that the sharing of a host's GPUs is decided from. The VMs of a
// pool that is not among the Inventory's count as somebody else's.
type Records struct {
	Inventory
	// VMs are Skerry's.
	VMs          []virtv1.VirtualMachine
	Quotas       []corev1.ResourceQuota
	Reservations []catalogv1.GPUReservation
	Catalog      *catalog.Catalog
	// MemoryOvercommit is KubeVirt's setting, in percent. Zero is 100.
	MemoryOvercommit int
}

// Key names a pool or a VM in a snapshot.
func Key(object client.Object) string { return client.ObjectKeyFromObject(object).String() }

// Snapshot puts the records in the planner's terms.
func (r Records) Snapshot(now time.Time) sharing.Snapshot {
	s := sharing.Snapshot{Now: now, Models: Models(r.Catalog), Limits: map[string][]sharing.Limit{}}
	pools := map[client.ObjectKey]scope.NodePool{}
	for _, pool := range r.Pools {
		namespace := pool.HostNamespace()
		pools[client.ObjectKey{Namespace: namespace, Name: names.OnHost(pool)}] = pool
		s.Pools = append(s.Pools, poolOf(pool))
		if _, known := s.Limits[namespace]; !known {
			s.Limits[namespace] = Limits(r.Catalog, namespace, r.Quotas)
		}
	}
	for _, reservation := range r.Reservations {
		spec := reservation.Spec
		s.Reservations = append(s.Reservations, sharing.Reservation{
			Name: reservation.Name, Team: spec.Namespace, Model: spec.Model, Count: int(spec.Count), Start: spec.Start.Time, End: spec.End.Time,
		})
	}

	instances, otherMemory := map[string]*virtv1.VirtualMachineInstance{}, map[string]int{}
	for i := range r.Instances {
		switch vmi := &r.Instances[i]; {
		case vmi.IsFinal():
		case r.hasGPUs(&vmi.Spec):
			instances[Key(vmi)] = vmi
		default:
			otherMemory[vmi.Status.NodeName] += memoryOf(&vmi.Spec)
		}
	}
	for i := range r.VMs {
		vm := &r.VMs[i]
		pool := pools[client.ObjectKey{Namespace: vm.Namespace, Name: vm.Labels[names.LabelNodePool]}]
		if pool != nil && vm.Spec.Template != nil && r.hasGPUs(&vm.Spec.Template.Spec) {
			s.Machines = append(s.Machines, r.machineOf(pool, vm, instances[Key(vm)]))
			delete(instances, Key(vm))
		}
	}
	for key, vmi := range instances {
		s.Machines = append(s.Machines, sharing.Machine{
			Key: key, Team: vmi.Namespace, GPUs: countsOf(&vmi.Spec), Memory: memoryOf(&vmi.Spec), Host: vmi.Status.NodeName, Doomed: vmi.DeletionTimestamp != nil,
		})
	}
	for i := range r.Nodes {
		s.Hosts = append(s.Hosts, r.hostOf(&r.Nodes[i], otherMemory[r.Nodes[i].Name]))
	}
	return s
}

func (r Records) hasGPUs(spec *virtv1.VirtualMachineInstanceSpec) bool {
	for model := range Devices(spec) {
		if r.isModel(model) {
			return true
		}
	}
	return false
}

func (r Records) isModel(name string) bool {
	_, is := r.Catalog.GPUs[name]
	return is
}

func (r Records) hostOf(node *corev1.Node, otherMemory int) sharing.Host {
	h := sharing.Host{
		Name: node.Name, Labels: node.Labels, GPUs: sharing.GPUs{},
		Memory: int(node.Status.Allocatable.Memory().Value())/100*cmp.Or(r.MemoryOvercommit, 100) - otherMemory,
		Closed: node.Spec.Unschedulable || kubevirt.HostDown(node) || node.Labels[virtv1.NodeSchedulable] == "false",
		// The ExtendedResourceToleration plugin lets a pod onto a host that is tainted with its device's name.
		Tainted: slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Effect != corev1.TaintEffectPreferNoSchedule && !r.isModel(t.Key)
		}),
	}
	for name, offered := range node.Status.Allocatable {
		if r.isModel(string(name)) {
			h.GPUs[string(name)] = int(offered.Value())
		}
	}
	return h
}

func poolOf(pool scope.NodePool) sharing.Pool {
	spec, observed := pool.Parameters(), pool.Observation()
	p := sharing.Pool{
		Key: Key(pool), Team: pool.HostNamespace(), GPUs: sharing.GPUs{}, Memory: int(spec.Size.Memory.Value()), Selector: spec.HostSelector,
		Priority: int(spec.Priority), NeverBorrows: spec.GPUBorrowing == infra.GPUBorrowingNever,
	}
	for _, gpu := range spec.GPUs {
		p.GPUs[gpu.Name]++
	}
	if observed.LastReclaim != nil {
		p.LastReclaim = observed.LastReclaim.Time
	}
	request := observed.GPURequest
	if request == nil || pool.GetDeletionTimestamp() != nil {
		return p
	}
	// The request may be older than a smaller size.
	p.Nodes, p.Surge, p.Since = int(min(request.Nodes, spec.DesiredReplicas())), int(request.Surge), request.Since.Time
	cut := int(spec.DesiredReplicas()) - p.Nodes
	for _, gang := range spec.Gangs {
		p.Gangs = append(p.Gangs, sharing.Gang{Key: scope.ControlPlaneKey(pool).String() + "/" + gang.Name, Nodes: int(gang.Nodes)})
	}
	// A gang is never asked for in part: where a cap or a quota cuts into one, it is left out.
	for cut > 0 && len(p.Gangs) > 0 {
		last := p.Gangs[len(p.Gangs)-1]
		p.Gangs, p.Nodes, cut = p.Gangs[:len(p.Gangs)-1], p.Nodes-max(last.Nodes-cut, 0), cut-last.Nodes
	}
	return p
}

func (r Records) machineOf(pool scope.NodePool, vm *virtv1.VirtualMachine, vmi *virtv1.VirtualMachineInstance) sharing.Machine {
	spec, record, activity := &vm.Spec.Template.Spec, kubevirt.RecordOf(vm), kubevirt.ActivityOf(vm)
	m := sharing.Machine{
		Key: Key(vm), Team: vm.Namespace, Pool: Key(pool), GPUs: countsOf(spec), Memory: memoryOf(spec),
		Refusal: kubevirt.RefusalOf(vm, vmi), Started: vm.CreationTimestamp.Time, Doomed: vm.DeletionTimestamp != nil,
		Unused: !record.Proven || activity.GPUsInUse == 0, BusySince: activity.BusySince, Job: activity.Job, Yielding: kubevirt.WantedSince(vm),
	}
	m.Host, m.Avoids = kubevirt.SteeringOf(vm)
	if vmi != nil {
		m.Host = cmp.Or(vmi.Status.NodeName, m.Host)
		for _, transition := range vmi.Status.PhaseTransitionTimestamps {
			if transition.Phase == virtv1.Running {
				m.Started = transition.PhaseTransitionTimestamp.Time
			}
		}
	}
	if reclaim := kubevirt.ReclaimOf(vm); reclaim != nil {
		m.Doomed, m.FreedFor = true, reclaim.For
	}
	if record.Retirement != nil {
		m.Yielding = record.Retirement.At
	}
	m.Leaving = m.Doomed || record.Retirement != nil || slices.Contains(pool.Parameters().RemoveNodes, vm.Name)
	if !activity.IdleSince.IsZero() {
		m.Spare = activity.IdleSince.Add(r.idleAllowance(&pool.Parameters().NodeGroup))
	}
	return m
}

// idleAllowance is how long an idle node stays although others wait. Without
// guarantees that is as long as its team asks, and only keepWarm's time is given up.
func (r Records) idleAllowance(group *infra.NodeGroup) time.Duration {
	lent := slices.ContainsFunc(group.GPUs, func(gpu infra.GPU) bool { return len(r.Catalog.GPUs[gpu.Name].Guarantees) > 0 })
	if lent && group.GPUBorrowing != infra.GPUBorrowingNever {
		return 0
	}
	return r.Catalog.ScaleDownAfter(group)
}

func countsOf(spec *virtv1.VirtualMachineInstanceSpec) sharing.GPUs {
	counts := sharing.GPUs{}
	for model, n := range Devices(spec) {
		counts[model] = int(n)
	}
	return counts
}

func memoryOf(spec *virtv1.VirtualMachineInstanceSpec) int {
	var guest *resource.Quantity
	if spec.Domain.Memory != nil {
		guest = spec.Domain.Memory.Guest
	}
	return int(cmp.Or(guest, spec.Domain.Resources.Requests.Memory()).Value())
}
