package autoscale

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func zoned(name string, changes ...func(*Group)) Group {
	return with(pool(name, "cpu=2 memory=8Gi", labeled(zone, name)), changes)
}

func TestSpreadPodsWakeEveryZone(t *testing.T) {
	type sizes = map[string]int
	east, west := zoned("east"), zoned("west")
	six := pods(6, "web", "cpu=1500m", spreadOver(zone))
	for name, c := range map[string]struct {
		world
		want sizes
	}{
		"a node for each pod":     {world{groups: []Group{east, west}, pods: six}, sizes{"east": 3, "west": 3}},
		"three zones":             {world{groups: []Group{east, west, zoned("north")}, pods: six}, sizes{"east": 2, "west": 2, "north": 2}},
		"pods that fit on a node": {world{groups: []Group{east, west}, pods: pods(6, "web", "cpu=100m", spreadOver(zone))}, sizes{"east": 1, "west": 1}},
		"fewer pods than zones":   {world{groups: []Group{east, west}, pods: six[:1]}, sizes{"east": 1}},
		"pods kept apart by host": {
			world{groups: []Group{east, west}, pods: pods(6, "web", "", spreadOver(zone), apartFrom("web", hostname))}, sizes{"east": 3, "west": 3}},
		"pods spread by host too": {
			world{groups: []Group{east, west}, pods: pods(6, "web", "cpu=1500m", spreadOver(zone), spreadOver(hostname))}, sizes{"east": 3, "west": 3}},
		"a key of the team's own": {
			world{groups: []Group{east, west}, pods: pods(6, "web", "cpu=1500m", spreadOver("pool"))}, sizes{"east": 3, "west": 3}},
		"a zone whose nodes fit worse": {
			world{groups: []Group{east, large(labeled(zone, "west"))}, pods: six}, sizes{"east": 3, "large": 1}},
		"one zone awake": {
			world{groups: []Group{zoned("east", sized(1)), west}, nodes: []Node{member(east, "a")},
				pods: slices.Concat(pods(1, "web", "cpu=1500m", spreadOver(zone), on("a")), six[1:])}, sizes{"east": 3, "west": 3}},
		"GPU pods": {
			world{groups: []Group{zoned("east", offering(oneGPU)), zoned("west", offering(oneGPU))}, pods: pods(6, "train", oneGPU, spreadOver(zone))},
			sizes{"east": 3, "west": 3}},

		"not a zone that may have no node":      {world{groups: []Group{east, zoned("west", atMost(0))}, pods: six}, sizes{"east": 6}},
		"nor one that the pods do not tolerate": {world{groups: []Group{east, zoned("west", tainted("x"))}, pods: six}, sizes{"east": 6}},
		"nor one that has only GPUs":            {world{groups: []Group{east, zoned("west", offering(oneGPU))}, pods: six}, sizes{"east": 6}},
		"nor one that waits for capacity": {
			world{groups: []Group{east, zoned("west", sized(1), waiting(1))}, pods: six}, sizes{"east": 6, "west": 1}},
	} {
		t.Run(name, func(t *testing.T) {
			// The second plan finds the first one's nodes on their way.
			for range 2 {
				plan := c.plan(t)
				if diff := cmp.Diff(c.want, replicas(plan)); diff != "" || len(plan.Unplaced) > 0 {
					t.Fatalf("%d pods are unplaced; replicas (-want +got):\n%s", len(plan.Unplaced), diff)
				}
				for i, g := range c.groups {
					c.groups[i].Replicas = plan.Sizes[g.Name].Replicas
				}
			}
		})
	}
}

func TestTheLastNodeOfAZoneStaysForThePodsSpreadToIt(t *testing.T) {
	east, west := zoned("east", sized(1)), zoned("west", sized(1))
	w := world{groups: []Group{east, west}, nodes: []Node{member(east, "a", idleFor(idleTime)), member(west, "b", idleFor(idleTime))}}
	w.pods = pods(6, "web", "cpu=100m", spreadOver(zone), on("a"))
	for _, p := range w.pods[3:] {
		on("b")(p)
	}
	if plan := w.plan(t); len(replicas(plan)) != 2 || !strings.Contains(plan.Blocked["b"], "fits on no other node") {
		t.Errorf("the zones have %v, and blocked are %v", replicas(plan), plan.Blocked)
	}
	// One pod is within any skew.
	w.pods = w.pods[:1]
	if plan := w.plan(t); len(replicas(plan)) != 1 {
		t.Errorf("one pod keeps %v", replicas(plan))
	}
}
