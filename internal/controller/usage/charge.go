package usage

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	virtv1 "kubevirt.io/api/core/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/accounting"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// A node is a VM that runs.
type node struct {
	cluster string
	gpus    map[string]int64
}

func running(pool scope.NodePool, vms []virtv1.VirtualMachine) (nodes []node) {
	cluster := cmp.Or(pool.GetLabels()[names.LabelCluster], pool.Parameters().ControlPlane)
	for i := range vms {
		if vm := &vms[i]; kubevirt.Runs(vm) && vm.Spec.Template != nil {
			nodes = append(nodes, node{cluster, gpu.Devices(&vm.Spec.Template.Spec)})
		}
	}
	return nodes
}

// guarantee is how many GPUs are a namespace's own. lent is false of a model
// without guarantees, of which nothing counts as borrowed.
func guarantee(site *catalog.Catalog, reservations []catalogv1.GPUReservation, namespace, model string, now time.Time) (own int, lent bool) {
	guarantees := site.GPUs[model].Guarantees
	own = int(guarantees[namespace])
	for _, r := range reservations {
		if r.Spec.Namespace == namespace && r.Spec.Model == model && !now.Before(r.Spec.Start.Time) && now.Before(r.Spec.End.Time) {
			own += int(r.Spec.Count)
		}
	}
	return own, len(guarantees) > 0
}

// charge adds a namespace's nodes on one host. What it borrows is split between its
// clusters in proportion to their GPUs. A node with several models counts under the first.
func charge(held map[accounting.Item]accounting.Amounts, nodes []node, guarantee func(model string) (int, bool)) {
	gpus, total := map[accounting.Item]float64{}, map[string]float64{}
	for _, n := range nodes {
		item := accounting.Item{Cluster: n.cluster}
		for _, item.Model = range slices.Backward(slices.Sorted(maps.Keys(n.gpus))) {
			gpus[item] += float64(n.gpus[item.Model])
			total[item.Model] += float64(n.gpus[item.Model])
		}
		held[item] = held[item].Plus(accounting.Amounts{Nodes: 1}, 1)
	}
	for item, count := range gpus {
		borrowed := 0.0
		if own, lent := guarantee(item.Model); lent {
			// A multiple of a power of two adds up alike in any order, so equal usage compares equal.
			const steps = 1 << 10
			borrowed = math.Round(max(total[item.Model]-float64(own), 0)*count/total[item.Model]*steps) / steps
		}
		held[item] = held[item].Plus(accounting.Amounts{Own: count - borrowed, Borrowed: borrowed}, 1)
	}
}
