package sharing

import (
	"fmt"
	"strings"
	"time"
)

// explain says what a request waits for when nothing can be freed for it.
func (p *planner) explain(r *request) string {
	l := r.nodes[0]
	var wanted []string
	for _, a := range r.gpus {
		wanted = append(wanted, fmt.Sprintf("%d of %s", a.n, p.models[a.of].name))
	}
	message := "it needs " + strings.Join(wanted, " and ")
	switch {
	case len(r.nodes) > 1:
		message += fmt.Sprintf(" for %d nodes at once", len(r.nodes))
	case l.gpus[0].n > 1:
		message += " on one host"
	}
	switch {
	case l.shared && r.surge:
		return message + " for a rollout, which takes only free GPUs"
	case l.shared && r.within():
		return message + ", within the guarantee, but no host that it may use would have room even without its borrowers"
	case l.shared:
		return message + ", beyond the guarantee, and too few are free to borrow"
	}
	return message + ", and too few are free"
}

func (p *planner) explainHold(found *outcome) string {
	if found.readyAt.After(p.now) {
		return "its GPUs are lent, and cannot be reclaimed before " + found.readyAt.UTC().Format(time.RFC3339)
	}
	return "its GPUs are being freed"
}
