package autoscale

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

// worldLabel keeps each random world's pods on its own nodes, so that many
// worlds can share one cluster.
const worldLabel = "world"

type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// randomWorld has a few groups, some running nodes and a few pending apps.
func randomWorld(seed int) world {
	d := dice{rand.New(rand.NewPCG(uint64(seed), 1))}
	id := fmt.Sprintf("w%d", seed)
	var w world
	var apps []string
	for i := range 2 + d.IntN(2) {
		apps = append(apps, fmt.Sprintf("%s-app%d", id, i))
	}
	if d.oneIn(3) {
		w.daemons = daemonSet(id+"-agent", "cpu=300m memory=1Gi", tolerating(""), listening(pick[int32](d, 80, 9100), "TCP"))
	}
	for i := range 1 + d.IntN(3) {
		g := d.group(id, i)
		if d.oneIn(3) {
			g.Replicas = 1
			n := member(g, g.Name+"-old")
			w.nodes = append(w.nodes, n)
			app := pick(d, apps...)
			resident := pods(1, app, pick(d, "cpu=100m", "cpu=1500m"), on(n.Name), selecting(worldLabel, id), tolerating(""))[0]
			resident.Name = n.Name + "-resident"
			if d.oneIn(3) {
				apartFrom(pick(d, apps...), pick(d, hostname, zone))(resident)
			}
			w.pods = slices.Concat(w.pods, w.daemonPods(n.Name), []*corev1.Pod{resident})
		}
		w.groups = append(w.groups, g)
	}
	for _, app := range apps {
		w.pods = append(w.pods, d.app(id, app, apps)...)
	}
	return w
}

func (d dice) group(id string, i int) Group {
	g := pool(fmt.Sprintf("%s-g%d", id, i), pick(d, "cpu=2 memory=8Gi", "cpu=4 memory=8Gi", "cpu=4 memory=32Gi ephemeral-storage=200Gi", "cpu=8 memory=16Gi pods=4"),
		atMost(pick(d, 1, 2, 10, 10)), labeled(worldLabel, id), labeled("tier", pick(d, "a", "b")))
	if !d.oneIn(4) {
		g.Labels[zone] = id + pick(d, "-east", "-west")
	}
	if d.oneIn(4) {
		tainted("dedicated")(&g)
	}
	if d.oneIn(3) {
		g.GPUs = list(pick(d, oneGPU, "nvidia.com/gpu=4", "nvidia.com/mig-1g.10gb=7"))
	}
	return g
}

func (d dice) app(id, name string, all []string) []*corev1.Pod {
	requests := fmt.Sprintf("cpu=%dm memory=%dMi ", 100*d.IntN(pick(d, 10, 20, 45)), 512*d.IntN(pick(d, 6, 20)))
	if d.oneIn(4) {
		requests += pick(d, oneGPU, oneGPU, "nvidia.com/gpu=2", "nvidia.com/mig-1g.10gb=3", "ephemeral-storage=15Gi", "ephemeral-storage=100Gi")
	}
	key := func() string { return pick(d, hostname, hostname, zone) }
	changes := []func(*corev1.Pod){selecting(worldLabel, id)}
	maybe := func(oneIn int, change func(*corev1.Pod)) {
		if d.oneIn(oneIn) {
			changes = append(changes, change)
		}
	}
	maybe(2, tolerating("dedicated"))
	maybe(8, selecting("tier", "a"))
	maybe(8, requiring(nodesWhere("tier", pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), "b")))
	maybe(6, listening(80, pick[corev1.Protocol](d, "TCP", "UDP")))
	maybe(4, apartFrom(pick(d, name, pick(d, all...)), key()))
	maybe(7, beside(pick(d, all...), key()))
	skew, domains, taints := pick[int32](d, 1, 1, 2), pick[int32](d, 1, 1, 3), pick(d, corev1.NodeInclusionPolicyHonor, corev1.NodeInclusionPolicyIgnore)
	maybe(3, spreadOver(key(), func(c *corev1.TopologySpreadConstraint) {
		c.MaxSkew, c.MinDomains, c.NodeTaintsPolicy = skew, &domains, &taints
	}))
	return pods(1+d.IntN(4), name, requests, changes...)
}

// daemonPods are the pods that the world's DaemonSets run on a node.
func (w world) daemonPods(node string) []*corev1.Pod {
	var out []*corev1.Pod
	for _, ds := range w.daemons {
		p := pods(1, ds.Name, "", ofDaemonSet)[0]
		p.Name, p.Spec = node+"-"+ds.Name, *ds.Spec.Template.Spec.DeepCopy()
		p.Spec.NodeName = node
		out = append(out, p)
	}
	return out
}

func TestAPlanStandsWhileItsNodesAreOnTheirWay(t *testing.T) {
	for seed := range 3000 {
		w := randomWorld(seed)
		first := w.plan(t)
		for i, g := range w.groups {
			w.groups[i].Replicas = first.Sizes[g.Name].Replicas
		}
		second := w.plan(t)
		if diff := cmp.Diff(first.Sizes, second.Sizes); diff != "" {
			t.Errorf("seed %d: the second plan differs (-first +second):\n%s", seed, diff)
		}
	}
}

func TestGroupsWithoutCapacityComeToRest(t *testing.T) {
	for seed := range 1000 {
		w := randomWorld(seed)
		running := map[string]int{}
		for _, n := range w.nodes {
			running[n.Group]++
		}
		for round, moved := 0, true; moved; round++ {
			if round == 10 {
				t.Fatalf("seed %d: still changing after %d plans", seed, round)
			}
			plan := w.plan(t)
			moved = false
			for i := range w.groups {
				g := &w.groups[i]
				moved = moved || g.Replicas != plan.Sizes[g.Name].Replicas
				g.Replicas = plan.Sizes[g.Name].Replicas
				g.Waiting = g.Replicas - running[g.Name]
			}
		}
	}
}

// BenchmarkDecide plans 5,000 pending pods over 20 empty groups. Reducing the
// pods to a Workload is timed apart.
func BenchmarkDecide(b *testing.B) {
	for _, replicas := range []int{20, 1} {
		d := dice{rand.New(rand.NewPCG(1, 1))}
		var w world
		for i := range 20 {
			cores := 4 << (i % 4)
			g := pool(fmt.Sprint("g", i), fmt.Sprintf("cpu=%d memory=%dGi", cores, cores*(2+i%5)), atMost(1000), labeled("tier", pick(d, "a", "b")))
			if i >= 16 {
				g.GPUs = list(fmt.Sprint("nvidia.com/gpu=", 1<<(i%4)))
			}
			w.groups = append(w.groups, g)
		}
		for i := range 8 {
			w.daemons = append(w.daemons, daemonSet(fmt.Sprint("agent", i), "cpu=50m memory=64Mi")...)
		}
		for i := range MaxPending / replicas {
			app := fmt.Sprint("app", i)
			requests := fmt.Sprintf("cpu=%dm memory=%dMi", 50+d.IntN(2000), 64+d.IntN(6000))
			if d.oneIn(10) {
				requests += " " + oneGPU
			}
			constraint := pick(d, selecting("tier", "a"), tolerating("a"), tolerating("b"), apartFrom(app, hostname), spreadOver(hostname))
			w.pods = append(w.pods, pods(replicas, app, requests, constraint)...)
		}
		b.Run(fmt.Sprintf("%d_apps/read", MaxPending/replicas), func(b *testing.B) {
			defer reportCPU(b, cpuTime(b))
			for b.Loop() {
				w.snapshot(b)
			}
		})
		b.Run(fmt.Sprintf("%d_apps/plan", MaxPending/replicas), func(b *testing.B) {
			b.ReportAllocs()
			var plan Plan
			snapshot := w.snapshot(b)
			defer reportCPU(b, cpuTime(b))
			for b.Loop() {
				plan = decide(b, snapshot)
			}
			var nodes int
			for _, s := range plan.Sizes {
				nodes += s.Replicas
			}
			if len(plan.Placed) != MaxPending {
				b.Fatalf("placed %d pods", len(plan.Placed))
			}
			b.ReportMetric(float64(nodes), "nodes")
		})
	}
}

// reportCPU adds a figure that other load on the machine changes little. It
// includes the garbage collector's threads.
func reportCPU(b *testing.B, before time.Duration) {
	b.ReportMetric(float64((cpuTime(b)-before).Milliseconds())/float64(b.N), "cpu-ms/op")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
