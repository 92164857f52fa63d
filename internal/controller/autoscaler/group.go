package autoscaler

import (
	"maps"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
	"github.com/skerry-dev/skerry/internal/scope"
)

// groupOf describes a pool, and its next node, from its spec and status alone.
func groupOf(pool scope.NodePool, layout gpushare.Layout, idleTime time.Duration) autoscale.Group {
	spec, observed, next := pool.Parameters(), pool.Observation(), workers.PoolOf(pool, "")
	g := autoscale.Group{
		Name: next.Group,
		Min:  int(spec.MinReplicas), Max: int(spec.MaxReplicas), Replicas: int(spec.DesiredReplicas()),
		IdleTime:    idleTime,
		Labels:      map[string]string{corev1.LabelOSStable: "linux"},
		Taints:      next.NodeTaints(),
		Allocatable: next.Allocatable(),
		// A running node corrects these.
		LikelyLabels: map[string]string{corev1.LabelArchStable: "amd64"},
	}
	maps.Copy(g.Labels, next.NodeLabels())
	if observed.Waiting > 0 {
		// The status may be of an earlier size. What had capacity then still has.
		g.Waiting = max(0, g.Replicas-int(observed.Desired-observed.Waiting))
	}
	if len(spec.GPUs) > 0 {
		g.GPUs = layout.Offer(g.Labels, len(spec.GPUs))
		g.LikelyLabels["nvidia.com/gpu.present"] = "true"
		g.LikelyLabels["nvidia.com/gpu.count"] = strconv.Itoa(len(spec.GPUs))
	}
	if setup.Frozen(pool) {
		g.Min, g.Max = g.Replicas, g.Replicas
	}
	return g
}

// nextFootprint is what a new VM of the pool would have.
func nextFootprint(pool scope.NodePool) corev1.ResourceList {
	spec := pool.Parameters()
	next := kubevirt.Worker{Size: workers.PoolOf(pool, "").Size()}
	for _, gpu := range spec.GPUs {
		next.GPUs = append(next.GPUs, gpu.Name)
	}
	return kubevirt.Footprint(next.VirtualMachine())
}

func byName[T client.Object](a, b T) int { return strings.Compare(a.GetName(), b.GetName()) }
