package autoscale

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func TestTheRealSchedulerAgrees(t *testing.T) {
	if testing.Short() {
		t.Skip("starts an API server and kube-scheduler")
	}
	const directed, free = 200, 25
	c := newCourt(t)
	var trials []*trial
	for seed := range directed {
		w := randomWorld(seed)
		trials = append(trials, &trial{world: w, seed: seed, Plan: w.plan(t)})
	}
	c.judgePlacements(trials)
	c.judgeRefusals(trials, GroupsAtMax, func(g Group, planned int) bool { return planned < g.Max && g.GPUs == nil })
	c.judgeRefusals(trials, NoGroupFits, func(Group, int) bool { return true })
	c.checkFreeRuns(directed, free)
}

// A trial is a random world and the plan for it.
type trial struct {
	world
	Plan
	seed int
}

func (tr *trial) pod(p *Pod) *corev1.Pod {
	return tr.pods[slices.IndexFunc(tr.pods, func(o *corev1.Pod) bool { return o.Name == p.Name })].DeepCopy()
}

func (tr *trial) group(name string) Group {
	return tr.groups[slices.IndexFunc(tr.groups, func(g Group) bool { return g.Name == name })]
}

// A docket is nodes and pods to create.
type docket struct {
	nodes []Node
	pods  []*corev1.Pod
}

func (d *docket) addNode(w world, g Group, name string) {
	d.nodes = append(d.nodes, member(g, name))
	d.pods = append(d.pods, w.daemonPods(name)...)
}

func (c *court) create(d docket) {
	c.t.Helper()
	c.createPods(d.pods)
	c.createNodes(d.nodes)
}

func realName(node string) string { return strings.ReplaceAll(node, "+", "-") }

// judgePlacements makes the planned nodes, and has the scheduler take the pods
// in the planned order, each with a preference for its planned node. It gets
// there only if all the scheduler's filters allow it.
func (c *court) judgePlacements(trials []*trial) {
	var d docket
	var placed, added int
	for _, tr := range trials {
		d.nodes = append(d.nodes, tr.nodes...)
		d.pods = append(d.pods, slices.DeleteFunc(slices.Clone(tr.pods), NeedsNode)...)
		used := map[string]int{}
		for i, p := range tr.Placed {
			name := realName(p.Node)
			if !slices.ContainsFunc(d.nodes, func(n Node) bool { return n.Name == name }) {
				d.addNode(tr.world, tr.group(p.Group), name)
				used[p.Group]++
				added++
			}
			d.pods = append(d.pods, prefer(tr.pod(p.Pod), name, -int32(i)))
			placed++
		}
		for _, g := range tr.groups {
			if grown := tr.Sizes[g.Name].Replicas - g.Replicas; grown != used[g.Name] {
				c.t.Errorf("seed %d: group %s grew by %d nodes, of which %d get pods", tr.seed, g.Name, grown, used[g.Name])
			}
		}
	}
	c.create(d)
	c.startScheduler()
	for _, tr := range trials {
		for _, p := range tr.Placed {
			if node, refusal := c.verdict(p.Pod.Name); node != realName(p.Node) {
				c.t.Errorf("seed %d: pod %s was planned for %s, and got %q %s", tr.seed, p.Pod, p.Node, node, refusal)
			}
		}
	}
	c.t.Logf("%d workloads: %d pods placed, %d nodes added", len(trials), placed, added)
}

func prefer(p *corev1.Pod, node string, priority int32) *corev1.Pod {
	a := affinityOf(p)
	if a.NodeAffinity == nil {
		a.NodeAffinity = &corev1.NodeAffinity{}
	}
	a.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{
		{Weight: 100, Preference: nodesWhere(hostname, corev1.NodeSelectorOpIn, node).NodeSelectorTerms[0]},
	}
	p.Spec.Priority = &priority
	return p
}

// judgeRefusals offers the pods that stayed pending for a reason an empty
// node of each group that the reason rules out. None may be scheduled.
func (c *court) judgeRefusals(trials []*trial, reason Reason, ruledOut func(g Group, planned int) bool) {
	round := strings.ToLower(string(reason))
	var spares docket
	var refused []*corev1.Pod
	for _, tr := range trials {
		before := len(refused)
		var last *shape
		for _, u := range tr.Unplaced {
			if u.Reason == reason && u.Pod.shape != last { // One replica speaks for all.
				refused, last = append(refused, tr.pod(u.Pod)), u.Pod.shape
			}
		}
		for _, g := range tr.groups {
			if len(refused) > before && ruledOut(g, tr.Sizes[g.Name].Replicas) {
				spares.addNode(tr.world, g, g.Name+"-"+round)
			}
		}
	}
	c.create(spares)
	c.sync(round)
	c.createPods(refused)
	for _, p := range refused {
		if node, _ := c.verdict(p.Name); node != "" {
			c.t.Errorf("pod %s was refused with %s, and fits on %s", p.Name, reason, node)
		}
	}
	if len(refused) < len(trials)/10 {
		c.t.Errorf("only %d pods were refused with %s: the workloads are too easy", len(refused), reason)
	}
	c.deletePods(refused)
	c.t.Logf("%d pods refused with %s", len(refused), reason)
}

// checkFreeRuns leaves the scheduler to choose, as it does in a real cluster.
// It may pack worse than the plan did, so planning goes on until no pod is
// left that the planner has a place for.
func (c *court) checkFreeRuns(firstSeed, count int) {
	worlds := map[string]*world{}
	var start docket
	for seed := firstSeed; seed < firstSeed+count; seed++ {
		w := randomWorld(seed)
		worlds[fmt.Sprintf("w%d-", seed)] = &w
		start.nodes, start.pods = append(start.nodes, w.nodes...), append(start.pods, w.pods...)
	}
	c.create(start)
	for _, p := range slices.DeleteFunc(start.pods, isDaemon) {
		c.verdict(p.Name)
	}

	c.await("every pod that has a place to be scheduled", func() bool {
		all, err := c.pods.List(labels.Everything())
		c.must(err)
		slices.SortFunc(all, func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
		var next docket
		done := true
		for prefix, w := range worlds {
			w.pods = slices.DeleteFunc(slices.Clone(all), func(p *corev1.Pod) bool { return !strings.HasPrefix(p.Name, prefix) || isDaemon(p) })
			for _, n := range w.nodes {
				w.pods = append(w.pods, w.daemonPods(n.Name)...)
			}
			plan := w.plan(c.t)
			done = done && len(plan.Placed) == 0
			for i := range w.groups {
				for g := &w.groups[i]; g.Replicas < plan.Sizes[g.Name].Replicas; g.Replicas++ {
					next.addNode(*w, *g, fmt.Sprintf("%s-%d", g.Name, g.Replicas))
					w.nodes = append(w.nodes, next.nodes[len(next.nodes)-1])
				}
			}
		}
		c.create(next)
		return done
	})
}
