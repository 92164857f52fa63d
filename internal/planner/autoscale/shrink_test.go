package autoscale

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

var due = idleFor(idleTime)

func removed(p Plan) []string {
	var names []string
	for _, s := range p.Sizes {
		names = append(names, s.Remove...)
	}
	slices.Sort(names)
	return names
}

func TestIdleNodesAreRemovedInTime(t *testing.T) {
	cases := map[string]struct {
		world
		remove []string
		want   sizes
	}{
		"not before the idle time": {
			world{groups: []Group{gpu(sized(1))}, nodes: []Node{member(gpu(), "a", idleFor(idleTime-time.Second))}}, nil, sizes{"gpu": 1}},
		"down to zero, daemons and finished pods notwithstanding": {
			world{groups: []Group{gpu(sized(1))}, nodes: []Node{member(gpu(), "a", due)}, pods: slices.Concat(
				pods(1, "driver", "cpu=6", on("a"), ofDaemonSet),
				pods(1, "job", oneGPU, on("a"), bare, func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }))}, []string{"a"}, nil},
		"down to the minimum": {
			world{groups: []Group{small(sized(3), atLeast(1))}, nodes: []Node{member(small(), "a", due), member(small(), "b", due), member(small(), "c", due)}},
			[]string{"a", "b"}, sizes{"small": 1}},
		"the last node stays for its pods": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(), "a", due)}, pods: pods(2, "dns", "cpu=100m", on("a"))}, nil, sizes{"small": 1}},
		"of two that could take each other's pods, one stays": {
			world{groups: []Group{small(sized(2))}, nodes: []Node{member(small(), "a", due), member(small(), "b", due)},
				pods: slices.Concat(pods(1, "x", "cpu=100m", on("a")), pods(1, "y", "cpu=200m", on("b")))}, []string{"a"}, sizes{"small": 1}},
		"free room is not promised twice": {
			world{groups: []Group{small(sized(3))}, nodes: []Node{member(small(), "a", leaving), member(small(), "b", due), member(small(), "c")},
				pods: slices.Concat(pods(1, "x", "cpu=1200m", on("a")), pods(1, "y", "cpu=900m", on("b")), pods(1, "z", "cpu=1", on("c")))}, nil, sizes{"small": 3}},
		"a busy node stays": {
			world{groups: []Group{small(sized(1)), large(sized(1), atLeast(1))}, nodes: []Node{member(small(), "a", due), member(large(), "b")},
				pods: pods(1, "x", "cpu=1", on("a"))}, nil, sizes{"small": 1, "large": 1}},
		"so does one with a GPU in use": {
			world{groups: []Group{gpu(sized(2), atLeast(1), offering("nvidia.com/gpu=8"))},
				nodes: []Node{member(gpu(offering("nvidia.com/gpu=8")), "a", due), member(gpu(offering("nvidia.com/gpu=8")), "b", due)},
				pods:  slices.Concat(pods(1, "x", oneGPU, on("a")), pods(1, "y", oneGPU, on("b")))}, nil, sizes{"gpu": 2}},
		"and one that a pending pod is about to get": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(), "a", due)}, pods: pods(1, "x", "")}, nil, sizes{"small": 1}},
		"and one that a pending pod would bring back": {
			world{groups: []Group{gpu(sized(1), offering("nvidia.com/gpu=4"))}, nodes: []Node{member(gpu(), "a", due)}, pods: pods(1, "x", "nvidia.com/gpu=4")}, nil, sizes{"gpu": 1}},
		"pods are not moved onto a GPU node": {
			world{groups: []Group{small(sized(1)), gpu(sized(1))}, nodes: []Node{member(small(), "a", due), member(gpu(), "b")},
				pods: slices.Concat(pods(1, "dns", "", on("a")), pods(1, "train", oneGPU, on("b")))}, nil, sizes{"small": 1, "gpu": 1}},
		"a GPU node that only holds other pods gets a cheaper successor": {
			world{groups: []Group{small(), gpu(sized(1))}, nodes: []Node{member(gpu(), "a", due)}, pods: pods(1, "dns", "", on("a"))}, nil, sizes{"small": 1, "gpu": 1}},
		"but not before the idle time": {
			world{groups: []Group{small(), gpu(sized(1))}, nodes: []Node{member(gpu(), "a")}, pods: pods(1, "dns", "", on("a"))}, nil, sizes{"gpu": 1}},
		"and only one": {
			world{groups: []Group{small(sized(1)), gpu(sized(1))}, nodes: []Node{member(gpu(), "a", due)}, pods: pods(1, "dns", "", on("a"))}, nil, sizes{"small": 1, "gpu": 1}},
		"and goes when that is ready": {
			world{groups: []Group{small(sized(1)), gpu(sized(1))}, nodes: []Node{member(gpu(), "a", due), member(small(), "b", due)}, pods: pods(1, "dns", "", on("a"))},
			[]string{"a"}, sizes{"small": 1}},
		"a node that never got its GPUs goes when no pod waits for it": {
			world{groups: []Group{gpu(sized(1))}, nodes: []Node{member(gpu(), "a", due, withoutGPUs)}}, []string{"a"}, nil},
		"so does a machine that never joined": {
			world{groups: []Group{gpu(sized(2), func(g *Group) { g.BootingSince = now.Add(-idleTime) })}, pods: pods(1, "train", oneGPU)}, nil, sizes{"gpu": 1}},
		"but not one that joined and took the pod after the nodes were read": {
			world{groups: []Group{gpu(sized(1), func(g *Group) { g.BootingSince = now.Add(-idleTime) })}, pods: pods(1, "train", oneGPU, on("new"))}, nil, sizes{"gpu": 1}},
		"a group that is rolling is left alone": {
			world{groups: []Group{small(sized(1))}, nodes: []Node{member(small(), "a", due), member(small(), "b", due)}}, nil, sizes{"small": 1}},
		"nodes that are not ours are left alone": {
			world{groups: []Group{small()}, nodes: []Node{member(small(), "a", due, func(n *Node) { n.Group = "" })}}, nil, nil},
		"one allowance drains one node": {
			world{groups: []Group{small(sized(2)), large(sized(1), atLeast(1))}, budgets: []*policyv1.PodDisruptionBudget{allowing("db", 1)},
				nodes: []Node{member(small(), "a", due), member(small(), "b", due), member(large(), "c")},
				pods:  slices.Concat(pods(1, "db", "", on("a")), pods(1, "db", "", on("b")))}, []string{"a"}, sizes{"small": 1, "large": 1}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			plan := c.plan(t)
			if diff := cmp.Diff(c.remove, removed(plan)); diff != "" {
				t.Errorf("removed (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(c.want, replicas(plan), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("replicas (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheIdleClockStartsRunsAndStops(t *testing.T) {
	w := world{
		groups: []Group{small(sized(4))},
		nodes: []Node{
			member(small(), "new"), member(small(), "old", idleFor(time.Minute)),
			member(small(), "future", idleFor(-time.Hour)), member(small(), "used", idleFor(time.Minute)),
		},
		pods: pods(1, "web", "cpu=2", on("used")),
	}
	want := map[string]time.Time{"new": now, "old": now.Add(-time.Minute), "future": now}
	if diff := cmp.Diff(want, w.plan(t).Idle); diff != "" {
		t.Errorf("idle (-want +got):\n%s", diff)
	}
}

func TestWhatKeepsANode(t *testing.T) {
	type change = func(*corev1.Pod)
	scratch := mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	cases := map[string]struct {
		pod      []change
		budgets  []*policyv1.PodDisruptionBudget
		disabled bool
		want     string
	}{
		"nothing":       {},
		"no controller": {pod: []change{bare}, want: "pod default/db-0 has no controller to recreate it"},
		"an emptyDir":   {pod: []change{scratch}, want: "pod default/db-0 keeps data on the node, in volume data"},
		"a hostPath": {
			pod:  []change{mounting(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}})},
			want: "pod default/db-0 keeps data on the node, in volume data"},
		"not an emptyDir in memory":  {pod: []change{mounting(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})}},
		"not a volume declared safe": {pod: []change{scratch, annotated(annotationSafeVolumes, "tmp,data")}},
		"not a pod declared safe":    {pod: []change{bare, scratch, annotated(annotationSafeToEvict, "true")}},
		"a pod declared unsafe":      {pod: []change{annotated(annotationSafeToEvict, "false")}, want: "pod default/db-0 is annotated as not safe to evict"},
		"the node's annotation":      {disabled: true, want: "the node is annotated cluster-autoscaler.kubernetes.io/scale-down-disabled"},
		"a selector":                 {pod: []change{selecting("pool", "small")}, want: "pod default/db-0 fits on no other node"},
		"a spent budget": {
			budgets: []*policyv1.PodDisruptionBudget{allowing("db", 0)}, want: "PodDisruptionBudget db allows no eviction of pod default/db-0"},
		"not another pod's budget": {budgets: []*policyv1.PodDisruptionBudget{allowing("web", 0), allowing("db", 1)}},
		"two budgets": {
			budgets: []*policyv1.PodDisruptionBudget{allowing("db", 1), allowing("db", 1)},
			want:    "pod default/db-0 is under several PodDisruptionBudgets, so it cannot be evicted"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := world{
				groups:  []Group{small(sized(1)), large(sized(1), atLeast(1))},
				nodes:   []Node{member(small(), "a", due), member(large(), "b")},
				pods:    pods(1, "db", "cpu=100m", append(c.pod, on("a"))...),
				budgets: c.budgets,
			}
			if c.disabled {
				w.nodes[0].Annotations = map[string]string{annotationScaleDownDisabled: "true"}
			}
			plan := w.plan(t)
			if got := plan.Blocked["a"]; got != c.want {
				t.Errorf("blocked by %q, want %q", got, c.want)
			}
			if gone := len(removed(plan)) == 1; gone != (c.want == "") {
				t.Errorf("removed %v", removed(plan))
			}
		})
	}
}
