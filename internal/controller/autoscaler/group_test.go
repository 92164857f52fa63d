package autoscaler

import (
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

func gpuPool() *infra.NodePool {
	pool := &infra.NodePool{}
	pool.Name, pool.Spec.ManagementPolicies = "gpu", xpv2.ManagementPolicies{xpv2.ManagementActionAll}
	spec := pool.Parameters()
	spec.MaxReplicas, spec.GPUs = 10, []infra.GPU{{Name: "nvidia.com/GA100_A100_SXM4_80GB"}}
	spec.Size = infra.Size{CPU: resource.MustParse("8"), Memory: resource.MustParse("32Gi")}
	return pool
}

func TestSharedGPUsWakeAnEmptyGroup(t *testing.T) {
	const slice = "nvidia.com/mig-1g.10gb"
	layout := gpushare.Layout{Mixed: true, Profiles: map[string][]gpushare.Partition{"small": {{Devices: map[string]int64{"1g.10gb": 7}}}}}
	pool, workload := gpuPool(), autoscale.NewWorkload()
	pool.Parameters().Labels = map[string]string{gpushare.MIGLabel: "small"}
	for range 8 {
		pod := &corev1.Pod{}
		pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{slice: resource.MustParse("1")}}}}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}
		if err := workload.AddPod(pod); err != nil {
			t.Fatal(err)
		}
	}
	plan, err := autoscale.Decide(t.Context(), autoscale.Snapshot{Groups: []autoscale.Group{groupOf(pool, layout, time.Minute)}, Workload: workload})
	if got := plan.Sizes["gpu"].Replicas; err != nil || got != 2 {
		t.Errorf("eight slices, at seven a node, got %d nodes: %v", got, err)
	}
}

func TestAStatusOfAnEarlierSizeStillSaysWhatHasCapacity(t *testing.T) {
	pool := gpuPool()
	pool.Observation().Desired, pool.Observation().Waiting = 4, 2
	for replicas, want := range map[int32]int{1: 0, 3: 1, 4: 2, 6: 4} {
		pool.Parameters().Replicas = &replicas
		if got := groupOf(pool, gpushare.Layout{}, time.Minute).Waiting; got != want {
			t.Errorf("of %d replicas %d wait, want %d", replicas, got, want)
		}
	}
}

func TestAPoolThatMayNotBeUpdatedKeepsItsSize(t *testing.T) {
	pool := gpuPool()
	pool.Parameters().Replicas, pool.Spec.ManagementPolicies = new(int32(3)), xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
	if g := groupOf(pool, gpushare.Layout{}, time.Minute); g.Min != 3 || g.Max != 3 {
		t.Errorf("it may have %d to %d nodes", g.Min, g.Max)
	}
}
