package rollout

import "time"

// Memory is what one plan hands to the next: how long things have been as
// they are. It holds only time that the provider has seen with the tenant API
// up, so a restart or an outage starts every wait anew. Losing it makes the
// planner more patient, never less.
type Memory struct {
	since map[wait]time.Time
	// repairs counts the rounds of repair since the pool was last whole.
	repairs    int
	lastRepair time.Time
}

// A wait is a machine, or the pool if unnamed, waiting for something.
type wait struct{ machine, what string }

// since returns when a wait began. A wait that a plan does not ask about is over.
func (p *planner) since(machine, what string) time.Time {
	w := wait{machine, what}
	start, ok := p.before.since[w]
	if !ok {
		start = p.now
	}
	p.after.since[w] = start
	return start
}

// passed is true if the deadline has come. Otherwise it asks to be woken then.
func (p *planner) passed(deadline time.Time) bool {
	if !p.now.Before(deadline) {
		return true
	}
	p.wakeAt(deadline)
	return false
}

// waited is true once a wait has lasted for the limit.
func (p *planner) waited(machine, what string, limit time.Duration) bool {
	return p.passed(p.since(machine, what).Add(limit))
}

func (p *planner) wakeAt(t time.Time) {
	if t.After(p.now) && (p.wake.IsZero() || t.Before(p.wake)) {
		p.wake = t
	}
}
