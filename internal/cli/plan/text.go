package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Lines is the plan as people read it.
func (p Plan) Lines() []string {
	lines := []string{p.Kind + " " + strings.TrimPrefix(p.Namespace+"/"+p.Name, "/")}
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
	var spare []string
	for _, name := range slices.Sorted(maps.Keys(g.Spare)) {
		spare = append(spare, fmt.Sprintf("%s %s", name, new(g.Spare[name])))
	}
	if len(spare) > 0 {
		lines = append(lines, "spare capacity needed: "+strings.Join(spare, ", "))
	}
	return lines
}

func nodes(n int) string {
	if n == 1 {
		return "1 node"
	}
	return fmt.Sprintf("%d nodes", n)
}
