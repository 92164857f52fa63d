// Package workers translates between a NodePool and the rest: the VMs that it
// asks for, the labels and taints of its Nodes, and the snapshot that the
// rollout planner decides on. It does no I/O.
package workers

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// A NodePool is that managed resource, in either scope.
type NodePool interface {
	metav1.Object
	Parameters() *infra.NodePoolParameters
	HostNamespace() string
}

// A Pool is a NodePool as the host knows it.
type Pool struct {
	// Name, Namespace and ControlPlane are names on the host.
	Name, Namespace, ControlPlane string
	// Group is the name by which the team knows it.
	Group string
	Spec  *infra.NodePoolParameters
}

// PoolOf places a NodePool under the ControlPlane with the given name on the host.
func PoolOf(pool NodePool, controlPlane string) Pool {
	spec := pool.Parameters()
	return Pool{
		Name: names.OnHost(pool), Namespace: pool.HostNamespace(), ControlPlane: controlPlane,
		Group: cmp.Or(spec.Group, pool.GetName()), Spec: spec,
	}
}

// MachineName names a VM, its Secret and its Node. Two attempts to create the
// same machine collide on it, so neither a crash nor a stale read doubles one.
func (p Pool) MachineName(serial int) string { return fmt.Sprintf("%s-%d", p.Name, serial) }

// Serial undoes MachineName. It is zero for a name that is not this pool's.
func (p Pool) Serial(machine string) int {
	suffix, ours := strings.CutPrefix(machine, p.Name+"-")
	serial, err := strconv.ParseUint(suffix, 10, 30)
	if !ours || err != nil {
		return 0
	}
	return int(serial)
}

// Size is what the spec gives each VM.
func (p Pool) Size() kubevirt.Size {
	return kubevirt.Size{CPU: p.Spec.Size.CPU, Memory: p.Spec.Size.Memory, Disk: p.Spec.EphemeralStorage}
}

// Revision is what the spec asks a machine to be, under the given certificate authority.
func (p Pool) Revision(ca string) rollout.Revision {
	return rollout.Revision{
		Template: templateHash(&p.Spec.NodeGroup, p.Spec.NodeTuning),
		Version:  p.Spec.Version,
		Image:    p.Spec.Image,
		CPU:      canonicalCPU(&p.Spec.Size.CPU),
		Memory:   canonicalBytes(&p.Spec.Size.Memory),
		CA:       ca,
	}
}

// Worker describes the machine with the given serial and record.
func (p Pool) Worker(serial int, record rollout.Record) kubevirt.Worker {
	w := kubevirt.Worker{
		Name: p.MachineName(serial), Namespace: p.Namespace, Serial: serial,
		Labels:  names.NodePoolLabels(p.ControlPlane, p.Name),
		Cluster: p.ControlPlane,
		// Outside a maintenance window the record keeps a size that the Catalog has left behind.
		Size: kubevirt.Size{
			CPU:    quantityOr(record.Revision.CPU, p.Spec.Size.CPU),
			Memory: quantityOr(record.Revision.Memory, p.Spec.Size.Memory),
			Disk:   p.Spec.EphemeralStorage,
		},
		LauncherCPU:  p.Spec.LauncherCPU,
		HostSelector: p.Spec.HostSelector,
		Record:       record,
		Registers:    managedKeysOf(p.liveLabels(), p.NodeTaints()).String(),
	}
	if isLabelValue(p.Group) {
		w.Labels[names.LabelNodeGroup] = p.Group
	}
	for _, gpu := range p.Spec.GPUs {
		w.GPUs = append(w.GPUs, gpu.Name)
	}
	return w
}

// WorkerAt is Worker with the site's settings. Those apply to new VMs only.
func (p Pool) WorkerAt(site *catalog.Catalog, serial int, record rollout.Record) kubevirt.Worker {
	w := p.Worker(serial, record)
	w.LiveMigration = ptr.Deref(site.Nodes.LiveMigration, false)
	return w
}

// A Join is how a machine finds its cluster and proves itself to it.
type Join struct {
	Endpoint, Token string
	CACert          []byte
}

// CloudInit renders a worker's user data.
func (p Pool) CloudInit(w kubevirt.Worker, join Join) ([]byte, error) {
	return cloudinit.Render(cloudinit.Node{
		Name: w.Name, Version: w.Record.Revision.Version,
		Endpoint: join.Endpoint, Token: join.Token, CACert: join.CACert,
		Size: w.Size, Kubelet: p.Spec.Kubelet, Labels: p.NodeLabels(), Taints: p.NodeTaints(), CloudInit: p.Spec.CloudInit,
	})
}

// HostObjects returns the pool's first VM. Its Secret is left out: that takes
// a join token and the CA of a running cluster.
func (p Pool) HostObjects(site *catalog.Catalog) []client.Object {
	return []client.Object{p.WorkerAt(site, 1, rollout.Record{Revision: p.Revision("")}).VirtualMachine()}
}
