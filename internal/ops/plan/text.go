package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Lines is the plan as people read it.
func (p Plan) Lines() []string {
	lines := []string{p.Kind + " " + strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")}
	if p.Host != "" {
		lines[0] += ", on host " + p.Host
	}
	section := func(title string, entries []string) {
		if len(entries) > 0 {
			lines = append(lines, "", title+":")
		}
		for _, entry := range entries {
			lines = append(lines, "  "+entry)
		}
	}

	var changes, steps []string
	for _, c := range p.Changes {
		if c.Action == Update {
			changes = append(changes, fmt.Sprintf("update %s in place: %s", c.Part, strings.Join(c.Fields, ", ")))
		} else {
			changes = append(changes, strings.ToLower(c.Action)+" "+c.Part)
		}
	}
	for i, step := range p.Upgrade {
		steps = append(steps, fmt.Sprintf("%d. %s to %s", i+1, step.Part, step.Version))
	}
	section("Changes", changes)
	section("Upgrade", steps)
	for i, wave := range p.Waves {
		section(fmt.Sprintf("Wave %d, %s, which soaks for %s", i+1, wave.Name, wave.Soak), wave.lines())
	}
	if len(p.ControlPlaneCapacity) > 0 {
		section("Control plane", []string{"spare capacity needed: " + Amounts(p.ControlPlaneCapacity)})
	}
	for _, g := range p.NodeGroups {
		section("Node group "+g.Name, g.lines())
	}
	section("Data lost", p.DataLost)
	if len(lines) == 1 {
		lines = append(lines, "", "No changes.")
	}
	section("Warnings", p.Warnings)
	return lines
}

func (g Group) lines() []string {
	var lines []string
	if g.Added > 0 {
		lines = append(lines, "add "+nodes(g.Added))
	}
	for _, node := range g.Removed {
		lines = append(lines, "remove "+node)
	}
	for _, r := range g.Replaced {
		lines = append(lines, fmt.Sprintf("replace %s: %s", r.Node, r.Why))
	}
	for _, pod := range g.Evicted {
		lines = append(lines, "evict pod "+pod)
	}
	for _, pod := range g.Awaited {
		lines = append(lines, "wait for pod "+pod+" to finish")
	}
	for _, node := range g.Pending {
		lines = append(lines, "keep "+node+", which is behind the Catalog until maintenance.refresh changes")
	}
	if g.Starts != nil {
		lines = append(lines, "replacements start in the maintenance window at "+g.Starts.Format(time.RFC3339))
	}
	if len(g.Spare) > 0 {
		lines = append(lines, "spare capacity needed: "+Amounts(g.Spare))
	}
	return lines
}

func (w Wave) lines() (lines []string) {
	for _, c := range w.Clusters {
		line := c.Name + ": " + strings.Join(c.Changes, "; ")
		if c.Note != "" {
			line += " (" + c.Note + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// Amounts lists resources in one line.
func Amounts(list corev1.ResourceList) string {
	var amounts []string
	for _, name := range slices.Sorted(maps.Keys(list)) {
		amounts = append(amounts, fmt.Sprintf("%s %s", name, new(list[name])))
	}
	return strings.Join(amounts, ", ")
}

func nodes(n int) string {
	if n == 1 {
		return "1 node"
	}
	return fmt.Sprintf("%d nodes", n)
}
