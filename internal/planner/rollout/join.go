package rollout

import "time"

// followJoins keeps the token of a waiting machine alive, revokes it after the
// join, and notes when the node first works.
func (p *planner) followJoins() {
	lifetime := p.pool.Timeouts.Token
	for _, m := range p.active() {
		switch {
		case m.JoinedAs != "":
		case m.hasKubelet():
			m.JoinedAs, m.TokenExpires, m.Proven = m.Instance.ID, time.Time{}, m.ready()
			p.do(RevokeToken, m, "")
		case p.passed(m.TokenExpires.Add(-lifetime / 2)):
			m.TokenExpires = p.now.Add(lifetime)
			p.wakeAt(p.now.Add(lifetime / 2))
			p.do(ExtendToken, m, "")
		}
		if !m.Proven && m.ready() {
			m.Proven = true
			p.do(Note, m, "")
		}
	}
}

// refreshRecords updates the records that would mislead a later plan: a hash of
// another scheme, which could hide an edit, and a refresh that brought nothing
// new, which would let the next Catalog change through.
func (p *planner) refreshRecords() {
	for _, m := range p.active() {
		was := m.Record
		if !m.Revision.sameScheme(p.want) {
			m.Revision.Template = p.want.Template
		}
		if p.refreshed(m) && !p.behindCatalog(m) {
			m.Refresh = p.pool.Maintenance.Refresh
		}
		if m.Record != was {
			p.do(Note, m, "")
		}
	}
}
