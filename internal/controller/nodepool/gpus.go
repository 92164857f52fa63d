package nodepool

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/arbiter"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// askForGPUs cuts the plan down to the VMs that the arbiter grants.
func (e *external) askForGPUs(ctx context.Context, snapshot rollout.Snapshot, now time.Time) error {
	e.gpuRequest, e.outOfStep = nil, false
	if len(e.pool.Spec.GPUs) == 0 {
		// VMs from an earlier spec can still be reclaimed.
		if !slices.ContainsFunc(e.state.Fleet.VMs, func(vm virtv1.VirtualMachine) bool { return gpu.HasDevices(&vm) }) {
			return nil
		}
		_, err := e.arbiter.Ask(ctx, e.host, e.resource, arbiter.Ask{})
		return err
	}
	ask := e.gpuAsk(snapshot, now)
	answer, err := e.arbiter.Ask(ctx, e.host, e.resource, ask)
	if err != nil || answer.Granted >= ask.Growth {
		return err
	}
	e.outOfStep = answer.Wait.Message == ""
	e.gpuRequest = new(*ask.Request)
	e.gpuRequest.Position, e.gpuRequest.Message = int32(answer.Wait.Position), answer.Wait.Message //nolint:gosec // It counts pools.

	if e.outOfStep && len(e.pool.Spec.Gangs) > 0 && snapshot.Limit != nil && snapshot.Limit.Room == ask.Growth {
		e.gpuRequest.Message, e.outOfStep = snapshot.Limit.Reason, false // That limit has cut into a gang.
	}
	snapshot.Limit = &rollout.Limit{Room: answer.Granted, Reason: cmp.Or(e.gpuRequest.Explain(), "its GPUs are not granted yet")}
	e.plan = rollout.Plan(snapshot, e.memory.planner, now)
	return nil
}

//nolint:gosec // Every count here is bounded by the schema.
func (e *external) gpuAsk(snapshot rollout.Snapshot, now time.Time) arbiter.Ask {
	observed, report := e.resource.Observation(), e.plan.Report
	e.memory.lastReclaim = cmp.Or(e.memory.lastReclaim, observed.LastReclaim)
	for _, m := range snapshot.Machines {
		if r := m.Retirement; r != nil && r.Reason == rollout.Reclaimed && (e.memory.lastReclaim == nil || r.At.After(e.memory.lastReclaim.Time)) {
			e.memory.lastReclaim = &metav1.Time{Time: r.At}
		}
	}
	ask := arbiter.Ask{Growth: report.Growth, LastReclaim: e.memory.lastReclaim}
	if ask.Growth == 0 {
		e.memory.waitingSince = nil
		return ask
	}
	if e.memory.waitingSince == nil {
		e.memory.waitingSince = &metav1.Time{Time: now.Truncate(time.Second)}
		if stored := observed.GPURequest; stored != nil && !e.memory.planned {
			e.memory.waitingSince = &stored.Since
		}
	}
	total := report.Active + report.Growth
	nodes := min(total, snapshot.Pool.Replicas)
	ask.Request = &infra.GPURequest{Nodes: int32(nodes), Surge: int32(total - nodes), Since: *e.memory.waitingSince}
	return ask
}

// withClaimableGPUs counts the GPUs that the pool's Nodes offer through DRA.
// ResourceSlices are not watched, so it asks for another look while a Node has none.
func (e *external) withClaimableGPUs(ctx context.Context, cluster *tenant.Cluster, nodes []*corev1.Node) ([]*corev1.Node, error) {
	awaited := func(node *corev1.Node) bool { return e.pool.Spec.AwaitGPUs && e.pool.Serial(node.Name) > 0 }
	nodes, err := cluster.WithClaimableGPUs(ctx, nodes, awaited)
	if slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return awaited(node) && !gpushare.Advertised(node) }) {
		e.requeueAfter(retryTenant)
	}
	return nodes, err
}
