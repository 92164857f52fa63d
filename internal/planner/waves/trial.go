package waves

import "time"

// followTrial brings a cluster's trial up to date with its health.
func (p *planner) followTrial(c *Cluster) {
	if c.Record.Trial == nil {
		return
	}
	t, soak := *c.Record.Trial, p.Waves[c.Wave].Soak
	c.Record.Trial = &t
	switch {
	case t.Blind:
		// It only paces a change that no healthy cluster can try.
		if p.wakeAt(t.Started.Add(soak)); !p.now.Before(t.Started.Add(soak)) {
			c.Record.Trial = nil
		}
	case t.Soaked && !c.Asleep && !c.Ignored:
		// Its team's edits leave it unready now and then, so only a failure counts, and only while others would follow.
		t.Failed = c.Broken && c.Revision != p.Stable
	case t.Soaked:
		t.Failed = t.Failed && !c.Ignored
	case c.Ignored || c.Asleep && !t.Failed:
		c.Record.Trial = nil
	case c.healthy() && c.Applied:
		if t.Failed = false; t.Healthy.IsZero() {
			t.Healthy = p.now
		}
		t.Soaked = !p.now.Before(t.Healthy.Add(soak))
		p.wakeAt(t.Healthy.Add(soak))
	default:
		deadline := t.Started.Add(p.Timeout)
		t.Failed = t.Failed || c.Broken || !t.Healthy.IsZero() || !p.now.Before(deadline)
		t.Healthy = time.Time{}
		p.wakeAt(deadline)
	}
}
