package sharing

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// An amount is a number of GPUs of one model, or bytes of memory. The planner
// numbers the models, with memory after them, so that its sums are slices.
type amount struct{ of, n int }

// sums has a number for each model, and one for memory.
type sums []int

func (s sums) add(amounts []amount, times int) {
	for _, a := range amounts {
		s[a.of] += times * a.n
	}
}

type model struct {
	Model
	name string
	// shared is true if its GPUs may be reclaimed, for a guarantee or a reservation.
	shared  bool
	offered bool
	// line counts the pools that wait for it.
	line int
}

type host struct {
	*Host
	free sums
	// freeing is what machines that are going will leave.
	freeing sums
	// freeAt is set if that includes machines which cannot be reclaimed yet.
	freeAt time.Time
	// earmarked is true if a machine here was reclaimed for some pool.
	earmarked bool
	// held is true if this plan keeps GPUs here for a request that waits.
	held bool
	// machines could be asked or made to go, the cheapest first.
	machines []*machine
}

type team struct {
	guarantee sums
	// held counts its GPUs, those that this plan gives or keeps for it included.
	held sums
	// keeping counts only those that it has, less any that this plan has in mind for others.
	keeping sums
	// never is the part of held in pools that never borrow.
	never sums
	// capped counts what caps apply to: all of Skerry's VMs, placed or not.
	capped sums
	limits []Limit

	reserved    bool
	lastReclaim time.Time
	pools       []*pool
}

// borrowed is negative while part of the guarantee is unused.
func (t *team) borrowed(model int) int { return t.held[model] - t.guarantee[model] }

// reclaimable is how many more of its GPUs may be taken.
func (t *team) reclaimable(model int) int { return t.keeping[model] - t.guarantee[model] }

type pool struct {
	*Pool
	team *team
	// gpus is what a node counts as, and size what it takes of a host.
	gpus, size []amount
	shared     bool
	hosts      []*host

	active int
	// refused are its machines that the host has not placed.
	refused []*machine
	// earmarked counts the GPUs that are being reclaimed for it, on earmarkedHosts.
	earmarked      int
	earmarkedHosts []*host
	// promised counts those and any others that the last plan kept for it.
	promised      int
	promisedSince time.Time

	queue []*request
	rank  rank
	since time.Time
	// served is true once this plan gives or keeps anything for it, and holding
	// once it keeps something. yielded is true if it is about to lose an idle node.
	served, holding, yielded bool
}

type machine struct {
	*Machine
	team       *team
	pool       *pool
	gpus, size []amount
	// protected is true within the guarantee of a pool that never borrows.
	protected bool
	// order is its place among all machines that could go, the cheapest first.
	order int
	// taken is true once this plan counts on its going.
	taken bool
}

type planner struct {
	now      time.Time
	plan     Plan
	models   []model
	hosts    []*host
	teams    map[string]*team
	pools    []*pool
	machines []*machine
	limits   map[string][]Limit
	// undo takes back the changes of the request in hand, last first.
	undo []func()
}

func newPlanner(s Snapshot) *planner {
	p := &planner{now: s.Now, teams: map[string]*team{}, limits: s.Limits, plan: Plan{Waits: map[string]Wait{}, Shortfalls: map[string]int{}}}
	p.addModels(s)
	hosts, pools := map[string]*host{}, map[string]*pool{}
	for i := range s.Hosts {
		hosts[s.Hosts[i].Name] = p.addHost(&s.Hosts[i])
	}
	slices.SortFunc(p.hosts, func(a, b *host) int { return cmp.Compare(a.Name, b.Name) })
	for i := range s.Pools {
		pools[s.Pools[i].Key] = p.addPool(&s.Pools[i])
	}
	slices.SortFunc(p.pools, func(a, b *pool) int { return cmp.Compare(a.Key, b.Key) })
	for i := range s.Machines {
		m := &machine{Machine: &s.Machines[i], team: p.team(s.Machines[i].Team), pool: pools[s.Machines[i].Pool]}
		m.gpus, m.size = p.amounts(m.GPUs, m.Memory)
		if len(m.gpus) > 0 {
			p.machines = append(p.machines, m)
		}
	}
	slices.SortFunc(p.machines, func(a, b *machine) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.Key, b.Key)) })
	p.countMachines(hosts, pools)
	for _, l := range p.pools {
		last := s.Waits[l.Key]
		if l.promised, l.promisedSince = max(l.earmarked, last.kept), p.now; last.kept > 0 {
			l.promisedSince = last.keptSince
		}
	}
	return p
}

func (p *planner) addModels(s Snapshot) {
	for _, name := range slices.Sorted(maps.Keys(s.Models)) {
		m := model{Model: s.Models[name], name: name}
		m.shared = len(m.Guarantees) > 0 || slices.ContainsFunc(s.Reservations, func(r Reservation) bool {
			return r.Model == name && s.Now.Before(r.End)
		})
		p.models = append(p.models, m)
	}
}

func (p *planner) newSums() sums { return make(sums, len(p.models)+1) }

func (p *planner) modelNamed(name string) (int, bool) {
	return slices.BinarySearchFunc(p.models, name, func(m model, name string) int { return cmp.Compare(m.name, name) })
}

// amounts leaves out the devices that are no model of the snapshot.
func (p *planner) amounts(counts GPUs, memory int) (gpus, size []amount) {
	for name, n := range counts {
		if i, known := p.modelNamed(name); known && n > 0 {
			size = append(size, amount{i, n})
		}
	}
	slices.SortFunc(size, func(a, b amount) int { return a.of - b.of })
	size = append(size, amount{len(p.models), memory})
	return size[:len(size)-1], size
}

func (p *planner) addHost(from *Host) *host {
	h := &host{Host: from, free: p.newSums(), freeing: p.newSums()}
	gpus, size := p.amounts(from.GPUs, from.Memory)
	h.free.add(size, 1)
	for _, a := range gpus {
		p.models[a.of].offered = true
	}
	if len(gpus) > 0 && !h.Closed {
		p.hosts = append(p.hosts, h)
	}
	return h
}

func (p *planner) team(name string) *team {
	t := p.teams[name]
	if t == nil {
		t = &team{guarantee: p.newSums(), held: p.newSums(), keeping: p.newSums(), never: p.newSums(), capped: p.newSums(), limits: p.limits[name]}
		for i, m := range p.models {
			t.guarantee[i] = m.Guarantees[name]
		}
		p.teams[name] = t
	}
	return t
}

func (p *planner) addPool(from *Pool) *pool {
	l := p.newPool(from)
	if len(l.gpus) > 0 {
		p.pools, l.team.pools = append(p.pools, l), append(l.team.pools, l)
	}
	l.team.lastReclaim = later(l.team.lastReclaim, l.LastReclaim)
	return l
}

func (p *planner) newPool(from *Pool) *pool {
	l := &pool{Pool: from, team: p.team(from.Team)}
	l.gpus, l.size = p.amounts(from.GPUs, from.Memory)
	l.shared = slices.ContainsFunc(l.gpus, func(a amount) bool { return p.models[a.of].shared })
	if !l.shared {
		// Where no reclaim depends on it, all but GPUs is left to the host's scheduler.
		l.size = l.gpus
	}
	l.hosts = slices.DeleteFunc(slices.Clone(p.hosts), func(h *host) bool {
		for key, value := range l.Selector {
			if has, ok := h.Labels[key]; !ok || has != value {
				return true
			}
		}
		return l.shared && h.Tainted
	})
	return l
}

func (p *planner) countMachines(hosts map[string]*host, pools map[string]*pool) {
	var unplaced []*machine
	for _, m := range p.machines {
		if m.pool != nil {
			m.team.capped.add(m.gpus, 1)
			if !m.Leaving {
				m.pool.active++
			}
		}
		switch h := hosts[m.Host]; {
		case m.Refusal != 0:
			if m.pool != nil && !m.Leaving {
				m.pool.refused = append(m.pool.refused, m)
			}
		case m.Doomed && h != nil:
			h.free.add(m.size, -1)
			h.freeing.add(m.size, 1)
			if l := pools[m.FreedFor]; l != nil {
				h.earmarked, l.earmarked, l.earmarkedHosts = true, l.earmarked+m.gpus[0].n, append(l.earmarkedHosts, h)
			}
		case m.Doomed:
		case h != nil:
			m.occupy(h)
		case m.pool != nil:
			unplaced = append(unplaced, m)
		}
	}
	// The host's scheduler is about to place these.
	for _, m := range unplaced {
		if h := bestFit(&pool{gpus: m.gpus, size: m.gpus, hosts: m.pool.hosts}, false, false); h != nil {
			m.occupy(h)
		}
	}
}

func (m *machine) occupy(h *host) {
	h.free.add(m.size, -1)
	m.team.held.add(m.gpus, 1)
	m.team.keeping.add(m.gpus, 1)
	if m.pool != nil {
		h.machines = append(h.machines, m)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// wakeAt asks for another plan, if the time is still to come.
func (p *planner) wakeAt(t time.Time) {
	if t.After(p.now) && (p.plan.Wake.IsZero() || t.Before(p.plan.Wake)) {
		p.plan.Wake = t
	}
}
