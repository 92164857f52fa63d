package sharing_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
	"github.com/skerry-dev/skerry/test/must"
)

var (
	oneGPU   = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")}
	nodeRoom = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("110")}
	podSpec  = corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: oneGPU}}}}
	ready    = corev1.NodeStatus{
		Allocatable: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1"), corev1.ResourcePods: resource.MustParse("110")},
		Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}
	unschedulable = corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}}}
)

// A vm is a node with one GPU.
type vm struct {
	sharing.Machine
	readyAt, goneAt time.Duration
	job             *job
}

// A cluster is one team's, with one node group that the real autoscaler sizes.
type cluster struct {
	queue
	pool sharing.Pool
	vms  []*vm
	// due is when its autoscaler plans next.
	due time.Duration
}

func (c *cluster) active() int {
	return len(c.vms) - len(slices.DeleteFunc(slices.Clone(c.vms), func(v *vm) bool { return !v.Leaving }))
}

// schedule starts the waiting jobs that have nodes, in order.
func (c *cluster) schedule(now time.Duration) {
	c.noteWaits(now)
	free := slices.DeleteFunc(slices.Clone(c.vms), func(v *vm) bool { return v.Leaving || v.job != nil || v.readyAt > now })
	for len(c.waiting) > 0 && c.waiting[0].gpus <= len(free) {
		j := c.waiting[0]
		j.nodes, free = free[:j.gpus], free[j.gpus:]
		for _, v := range j.nodes {
			v.job = j
		}
		c.start(j, now)
	}
	c.noteWaits(now)
}

// snapshot shows the autoscaler a pending pod for each single job, and a ProvisioningRequest for each gang.
func (c *cluster) snapshot(t testing.TB, now time.Duration) autoscale.Snapshot {
	s := autoscale.Snapshot{Now: epoch.Add(now), Workload: autoscale.NewWorkload(), Groups: []autoscale.Group{{
		Name: "gpu", Max: teams * guarantee, Replicas: c.pool.Nodes, Waiting: max(c.pool.Nodes-c.active(), 0),
		IdleTime: scaleDownAfter, Allocatable: nodeRoom, GPUs: oneGPU,
	}}}
	// The group cannot grow for more jobs than this.
	for _, j := range c.waiting[:min(len(c.waiting), teams*guarantee)] {
		if j.gpus == 1 {
			must.Succeed(t, s.Workload.AddPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: j.name}, Spec: podSpec, Status: unschedulable}))
			continue
		}
		must.Succeed(t, s.Workload.AddRequest(autoscale.Request{
			Name: j.name, Created: epoch.Add(j.at), PodSets: []autoscale.PodSet{{Template: &corev1.PodTemplateSpec{Spec: podSpec}, Count: j.gpus}},
		}))
	}
	for _, v := range c.vms {
		if v.readyAt > now || v.Leaving {
			continue
		}
		s.Nodes = append(s.Nodes, autoscale.Node{
			Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: v.Key}, Status: ready}, Group: "gpu", IdleSince: v.Spare, Wanted: !v.Yielding.IsZero(),
		})
		if v.job != nil {
			pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: v.Key}, Spec: podSpec}
			pod.Spec.NodeName = v.Key
			must.Succeed(t, s.Workload.AddPod(pod))
		}
	}
	return s
}

// autoscale does what the autoscaler's controller and the pool's do with a plan.
func (c *cluster) autoscale(t testing.TB, now time.Duration) {
	plan, err := autoscale.Decide(t.Context(), c.snapshot(t, now))
	must.Succeed(t, err)
	size := plan.Sizes["gpu"]
	c.due, c.pool.Nodes, c.pool.Gangs = month, size.Replicas, nil
	for _, g := range size.Gangs {
		c.pool.Gangs = append(c.pool.Gangs, sharing.Gang(g))
	}
	for _, v := range c.vms {
		if v.Leaving {
			continue
		}
		v.Unused, v.Job = v.job == nil, ""
		if v.job != nil {
			v.BusySince, v.Job = epoch.Add(v.job.started), v.job.name
		}
		if v.Spare = plan.Idle[v.Key]; v.Spare.IsZero() {
			v.Yielding = time.Time{}
		} else {
			c.due = min(c.due, v.Spare.Sub(epoch)+scaleDownAfter)
		}
		if slices.Contains(size.Remove, v.Key) {
			v.Leaving, v.Doomed, v.goneAt = true, true, now+shutdownTime
		}
	}
	if c.pool.Nodes <= c.active() {
		c.pool.Since = time.Time{}
	} else if c.pool.Since.IsZero() {
		c.pool.Since = epoch.Add(now)
	}
}
