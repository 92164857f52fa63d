package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-dev/skerry/internal/node/workers"
)

// A Pod is one that runs to completion, as a Job's does, or that has GPUs.
type Pod struct {
	Name, Node string
	Job        bool
}

// Drains reports whether the plan takes any node away.
func (p Plan) Drains() bool {
	return slices.ContainsFunc(p.NodeGroups, func(g Group) bool { return len(g.Removed)+len(g.Replaced) > 0 })
}

// planWork names the pods that lose their nodes, and says how to spare them.
func (p *Plan) planWork(in Input, pool workers.Pool, g *Group) {
	wait, jobs := pool.Spec.Rollout.WaitForJobs, 0
	for _, pod := range in.Work {
		replaced := slices.ContainsFunc(g.Replaced, func(r Replacement) bool { return r.Node == pod.Node })
		switch {
		case replaced && pod.Job && wait != nil && wait.Duration > 0:
			g.Awaited = append(g.Awaited, pod.Name)
		case replaced || slices.Contains(g.Removed, pod.Node):
			if g.Evicted = append(g.Evicted, pod.Name); replaced && pod.Job {
				jobs++
			}
		}
	}
	warn := func(format string, args ...any) {
		p.Warnings = append(p.Warnings, "node group "+g.Name+": "+fmt.Sprintf(format, args...))
	}
	if jobs > 0 {
		warn("running jobs would be evicted: set rollout.waitForJobs, such as 12h, to let them finish first")
	}

	var short []string
	for model, needed := range pool.Footprint() {
		if free, counted := in.FreeGPUs[string(model)]; counted && free < needed.Value() {
			short = append(short, string(model))
		}
	}
	if slices.Sort(short); len(short) > 0 && len(g.Replaced) > 0 {
		warn("too few of %s are free for a spare node, so each node is drained before its replacement starts", strings.Join(short, " and "))
	}
}
