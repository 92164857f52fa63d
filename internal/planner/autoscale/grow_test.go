package autoscale

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
)

type sizes = map[string]int

const oneGPU = "nvidia.com/gpu=1"

func TestGroupsGrowByExactlyTheNodesNeeded(t *testing.T) {
	mixed := gpu(sized(1), offering("nvidia.com/mig-1g.10gb=7"), labeled("nvidia.com/mig.config", "all-1g.10gb"))
	cases := map[string]struct {
		world
		want sizes
	}{
		"nothing pending leaves empty groups empty": {world{groups: []Group{small(), gpu()}}, nil},
		"pods are packed": {world{groups: []Group{small()}, pods: pods(7, "web", "cpu=500m")}, sizes{"small": 2}},
		"the group that wastes least wins": {
			world{groups: []Group{large(), small()}, pods: pods(1, "web", "cpu=1500m memory=6Gi")}, sizes{"small": 1}},
		"memory counts as much as CPU": {
			world{groups: []Group{small(), pool("roomy", "cpu=2 memory=16Gi")}, pods: pods(2, "cache", "cpu=1 memory=7Gi")}, sizes{"roomy": 1}},
		"the tail of a large batch gets a small node": {
			world{groups: []Group{large(), small()}, pods: pods(6, "web", "cpu=1600m")}, sizes{"large": 1, "small": 1}},
		"the pod with one choice is served first": {
			world{groups: []Group{small(atMost(1)), large()}, pods: slices.Concat(pods(1, "any", "cpu=2"), pods(1, "picky", "cpu=1", selecting("pool", "small")))},
			sizes{"small": 1, "large": 1}},
		"a node holds only so many pods": {world{groups: []Group{small()}, pods: pods(111, "tiny", "")}, sizes{"small": 2}},
		"DaemonSets take their share": {
			world{groups: []Group{small()}, daemons: daemonSet("agent", "cpu=500m"), pods: pods(2, "web", "cpu=1")}, sizes{"small": 2}},
		"a DaemonSet's limits stand in for its requests": {
			world{groups: []Group{small()}, pods: pods(2, "web", "cpu=1"),
				daemons: daemonSet("agent", "cpu=500m", func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests = nil })}, sizes{"small": 2}},
		"a DaemonSet for other nodes takes nothing": {
			world{groups: []Group{small()}, daemons: daemonSet("agent", "cpu=500m", selecting("pool", "gpu")), pods: pods(2, "web", "cpu=1")}, sizes{"small": 1}},
		"init containers count": {
			world{groups: []Group{small(), large()}, pods: pods(1, "web", "cpu=1", func(p *corev1.Pod) {
				p.Spec.InitContainers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: list("cpu=4")}}}
			})}, sizes{"large": 1}},
		"node affinity": {
			world{groups: []Group{small(), large()}, pods: pods(1, "web", "cpu=1", requiring(nodesWhere("pool", corev1.NodeSelectorOpNotIn, "small")))}, sizes{"large": 1}},
		"taints":        {world{groups: []Group{small(tainted("mine")), large()}, pods: pods(1, "web", "cpu=1")}, sizes{"large": 1}},
		"host ports":    {world{groups: []Group{small()}, pods: slices.Concat(pods(3, "a", "", listening(80, "TCP")), pods(3, "b", "", listening(80, "UDP")))}, sizes{"small": 3}},
		"anti-affinity": {world{groups: []Group{small()}, pods: pods(3, "db", "", apartFrom("db", hostname))}, sizes{"small": 3}},
		"a running pod's anti-affinity": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(), "a")},
				pods: slices.Concat(pods(1, "db", "", on("a"), apartFrom("web", hostname)), pods(1, "web", ""))}, sizes{"small": 2}},
		"affinity to a pod that is pending too": {
			world{groups: []Group{small()}, pods: slices.Concat(pods(1, "web", "cpu=1500m", beside("db", hostname)), pods(1, "db", "cpu=500m"))}, sizes{"small": 1}},
		"spread against a full node": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(), "a")},
				pods: slices.Concat(pods(1, "hog", "cpu=2", on("a")), pods(3, "web", "cpu=100m", spreadOver(hostname)))}, sizes{"small": 4}},
		"spread with a least number of hosts": {
			world{groups: []Group{small()}, pods: pods(6, "web", "", spreadOver(hostname, func(c *corev1.TopologySpreadConstraint) { c.MinDomains = new(int32(3)) }))},
			sizes{"small": 3}},

		"a GPU pool that never had a node": {
			world{groups: []Group{large(), pool("other", "cpu=8", offering(oneGPU)), gpu(tainted("gpu"))},
				pods: pods(1, "train", oneGPU+" ephemeral-storage=100Gi", selecting("pool", "gpu"), tolerating("gpu"))}, sizes{"gpu": 1}},
		"never a GPU group where another fits": {
			world{groups: []Group{gpu(), pool("vast", "cpu=64 memory=256Gi")}, pods: pods(1, "web", "cpu=8 memory=32Gi")}, sizes{"vast": 1}},
		"a GPU group where no other fits": {world{groups: []Group{gpu(), small()}, pods: pods(1, "web", "cpu=8")}, sizes{"gpu": 1}},
		"the fewest idle GPUs": {
			world{groups: []Group{gpu(), pool("quad", "cpu=1 memory=1Gi", offering("nvidia.com/gpu=4"))}, pods: pods(1, "train", oneGPU+" cpu=1")}, sizes{"gpu": 1}},
		"MIG instances share a node": {
			world{groups: []Group{gpu(offering("nvidia.com/mig-1g.10gb=7"))}, pods: pods(8, "infer", "nvidia.com/mig-1g.10gb=1")}, sizes{"gpu": 2}},
		"a running node corrects the spec": {
			world{groups: []Group{gpu(sized(1))}, nodes: []Node{member(gpu(offering("nvidia.com/gpu=4")), "a")},
				pods: slices.Concat(pods(4, "old", oneGPU, on("a")), pods(4, "new", oneGPU))}, sizes{"gpu": 2}},
		"an outdated node does not": {
			world{groups: []Group{gpu(sized(1))}, nodes: []Node{member(gpu(offering("nvidia.com/gpu=4")), "a", func(n *Node) { n.Outdated = true })},
				pods: slices.Concat(pods(4, "old", oneGPU, on("a")), pods(2, "new", oneGPU))}, sizes{"gpu": 3}},

		"a machine on its way is counted on": {world{groups: []Group{gpu(sized(1))}, pods: pods(1, "train", oneGPU)}, sizes{"gpu": 1}},
		"so is a node that is not ready": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(tainted(corev1.TaintNodeNotReady)), "a", notReady)}, pods: pods(1, "web", "")}, sizes{"small": 1}},
		"and one without its roles": {
			world{groups: []Group{small(sized(1), labeled("role", "x"))}, nodes: []Node{member(small(), "a")}, pods: pods(1, "web", "", selecting("role", "x"))}, sizes{"small": 1}},
		"and one without its GPUs, however long it takes": {
			world{groups: []Group{gpu(sized(1))}, nodes: []Node{member(gpu(), "a", withoutGPUs, idleFor(15*time.Minute))}, pods: pods(1, "train", oneGPU)}, sizes{"gpu": 1}},
		"and one whose GPU is not partitioned yet": {
			world{groups: []Group{mixed}, nodes: []Node{member(gpu(labeled("nvidia.com/mig.config", "all-1g.10gb")), "a")}, pods: pods(7, "infer", "nvidia.com/mig-1g.10gb=1")}, sizes{"gpu": 1}},
		"a cordoned node is not": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(), "a", func(n *Node) { n.Spec.Unschedulable = true })}, pods: pods(1, "web", "")}, sizes{"small": 2}},
		"a replaced node's successor is": {
			world{groups: []Group{gpu(sized(1))}, nodes: []Node{member(gpu(), "a", leaving)}, pods: pods(1, "train", oneGPU)}, sizes{"gpu": 1}},

		"DaemonSet pods wake nothing": {world{groups: []Group{gpu()}, daemons: daemonSet("driver", ""), pods: pods(1, "driver", "", ofDaemonSet)}, nil},
		"nor do pods that the scheduler has not tried": {
			world{groups: []Group{small()}, pods: pods(1, "web", "", func(p *corev1.Pod) { p.Status.Conditions[0].Reason = corev1.PodReasonSchedulingGated })}, nil},
		"nor one that is preempting": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(), "a")},
				pods: slices.Concat(pods(1, "old", "cpu=2", on("a")), pods(1, "new", "cpu=2", func(p *corev1.Pod) { p.Status.NominatedNodeName = "a" }))}, sizes{"small": 1}},

		"the next group is tried when one is at its maximum": {
			world{groups: []Group{small(sized(1), atMost(1)), large()}, pods: pods(2, "web", "cpu=2")}, sizes{"small": 1, "large": 1}},
		"or cannot get capacity, which keeps its place in line": {
			world{groups: []Group{small(sized(1), waiting(1)), large()}, pods: pods(1, "web", "cpu=2")}, sizes{"small": 1, "large": 1}},
		"two groups without capacity both stay in line": {
			world{groups: []Group{small(sized(1), waiting(1)), large(sized(1), waiting(1))}, pods: pods(1, "web", "cpu=2")}, sizes{"small": 1, "large": 1}},
		"a place in line is given up once the pod has a node": {
			world{groups: []Group{small(sized(1), waiting(1)), large(sized(1))}, nodes: []Node{member(large(), "a")}, pods: pods(1, "web", "cpu=2")}, sizes{"large": 1}},
		"the line is as long as the demand": {
			world{groups: []Group{gpu(sized(5), waiting(4))}, pods: pods(3, "train", oneGPU)}, sizes{"gpu": 3}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			plan := c.plan(t)
			if diff := cmp.Diff(c.want, replicas(plan), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("replicas (-want +got):\n%s", diff)
			}
			for _, u := range plan.Unplaced {
				t.Errorf("%s is unplaced: %s", u.Pod, u.Message)
			}
		})
	}
}

func TestAPodThatGetsNoNodeIsToldWhy(t *testing.T) {
	local := &corev1.PersistentVolume{
		Spec: corev1.PersistentVolumeSpec{
			ClaimRef:     &corev1.ObjectReference{Namespace: "default", Name: "data"},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: nodesWhere(hostname, corev1.NodeSelectorOpIn, "gone")},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	}
	const none, full = "No node group fits this pod. ", "The node groups that fit this pod cannot grow. "
	cases := map[string]struct {
		world
		want string
	}{
		"too big": {
			world{groups: []Group{small(), gpu()}, daemons: daemonSet("agent", "memory=1Gi"), pods: pods(1, "p", "memory=1Ti")},
			none + "small: a new node has 7Gi memory free, and the pod asks for 1Ti. gpu: a new node has 31Gi memory free, and the pod asks for 1Ti."},
		"too big to count": {
			world{groups: []Group{small()}, pods: pods(1, "p", "cpu=1e30")},
			none + "small: a new node has 2 cpu free, and the pod asks for 281474976710656m."},
		"no GPUs": {
			world{groups: []Group{small(), large()}, pods: pods(1, "p", oneGPU)},
			none + "large, small: a new node has 0 nvidia.com/gpu free, and the pod asks for 1."},
		"selector and taint": {
			world{groups: []Group{small(), gpu(tainted("gpu"))}, pods: pods(1, "p", "", selecting("pool", "gpu"))},
			none + "small: does not match the pod's node selector or affinity. gpu: has taint gpu:NoSchedule, which the pod does not tolerate."},
		"a DaemonSet's port": {
			world{groups: []Group{small()}, daemons: daemonSet("agent", "", listening(80, "")), pods: pods(1, "p", "", listening(80, "TCP"))},
			none + "small: a DaemonSet holds a host port that the pod asks for."},
		"a local volume": {
			world{groups: []Group{small()}, volumes: []*corev1.PersistentVolume{local},
				pods: pods(1, "p", "", mounting(corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}))},
			none + "small: cannot reach the pod's volumes."},
		"affinity to nothing": {
			world{groups: []Group{small()}, pods: pods(1, "p", "", beside("db", hostname))},
			none + "small: a new node does not satisfy the pod's affinity to other pods."},
		"the maximum": {
			world{groups: []Group{small(atMost(0)), gpu()}, pods: pods(1, "p", "")},
			full + "small: at maxReplicas (0). gpu: kept for pods that need GPU nodes."},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			plan := c.plan(t)
			if got := replicas(plan); len(got) > 0 {
				t.Errorf("groups grew: %v", got)
			}
			if len(plan.Unplaced) != 1 {
				t.Fatalf("%d pods are unplaced, want 1", len(plan.Unplaced))
			}
			if diff := cmp.Diff(c.want, plan.Unplaced[0].Message); diff != "" {
				t.Errorf("message (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAnExplanationFitsAnEvent(t *testing.T) {
	w := world{pods: pods(1, "p", "")}
	for i := range 64 {
		name := strings.Repeat("g", 60) + string(rune('0'+i))
		w.groups = append(w.groups, pool(name, "cpu=1", tainted(name)))
	}
	if message := w.plan(t).Unplaced[0].Message; len(message) > maxMessage || !strings.HasSuffix(message, "And more.") {
		t.Errorf("the message has %d bytes: %s", len(message), message)
	}
}

func TestAWorkloadStopsAtItsLimits(t *testing.T) {
	cases := map[string]struct {
		pod  *corev1.Pod
		most int
	}{
		"pending pods": {pods(1, "p", "cpu=1")[0], MaxPending},
		"bulky pods":   {pods(1, strings.Repeat("p", 1<<20), "", on("a"))[0], 8},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := NewWorkload()
			var err error
			for i := 0; i <= c.most && err == nil; i++ {
				err = w.AddPod(c.pod)
			}
			if !errors.Is(err, ErrFull) {
				t.Errorf("after %d pods AddPod returned %v, want ErrFull", c.most+1, err)
			}
		})
	}
}

func TestAPlanThatRunsOutOfTimeIsNoPlan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	plan, err := Decide(ctx, Snapshot{Groups: []Group{small(sized(1))}, Nodes: []Node{member(small(), "a")}, Workload: NewWorkload()})
	if !errors.Is(err, context.Canceled) || plan.Sizes != nil {
		t.Errorf("Decide returned %v, %v", plan, err)
	}
}
