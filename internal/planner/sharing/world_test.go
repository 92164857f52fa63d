package sharing

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// The times of a simulated history. Its clock moves by the minute.
const (
	tick       = time.Minute
	notice     = 2 * time.Minute
	minRuntime = 5 * time.Minute
	loanTerm   = 30 * time.Minute
	bootTime   = 2 * time.Minute
	idleTime   = 4 * time.Minute
)

// A world plays the host, the node pools and their autoscalers around the planner.
type world struct {
	t *testing.T
	Snapshot
	// uniform is true if every node has one GPU and may use every host, so that
	// any GPU can serve any request of its model.
	uniform bool
	jobs    []*job
	// goesAt is when each doomed machine is gone.
	goesAt map[string]time.Time
	serial int
	wake   time.Time
	dirty  bool
}

// A job keeps its progress when it is interrupted.
type job struct {
	name, pool string
	nodes      int
	arrives    time.Time
	left       time.Duration
}

func randomWorld(t *testing.T, seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 15))
	w := &world{t: t, uniform: seed%2 == 0, goesAt: map[string]time.Time{}}
	w.Now, w.Models, w.Limits = start, map[string]Model{}, map[string][]Limit{}
	models, capacity := []string{"a", "b"}[:1+random.IntN(2)], GPUs{}
	for i := range len(models) + random.IntN(2) {
		h := Host{Name: fmt.Sprint("h", i), GPUs: GPUs{models[i%len(models)]: 4}, Labels: map[string]string{"rack": fmt.Sprint(i % 2)}}
		w.Hosts = append(w.Hosts, h)
		capacity[models[i%len(models)]] += 4
	}
	if random.IntN(4) == 0 {
		w.Machines = append(w.Machines, Machine{Key: "foreign", Team: "desktops", GPUs: GPUs{"a": 1}, Host: "h0", Started: start})
		capacity["a"]--
	}
	teams := 2 + random.IntN(3)
	for _, name := range models {
		guarantees := map[string]int{"t0": 1}
		for range random.IntN(capacity[name]) {
			guarantees[fmt.Sprint("t", random.IntN(teams))]++
		}
		w.Models[name] = Model{Guarantees: guarantees, Notice: notice, MinRuntime: minRuntime, LoanTerm: loanTerm}
	}
	for i := range teams + random.IntN(3) {
		w.addRandomPool(random, fmt.Sprint("t", i%teams), models[random.IntN(len(models))])
	}
	if !w.uniform && random.IntN(3) == 0 {
		w.Limits["t0"] = []Limit{{Max: 4, Reason: "capped"}}
	}
	return w
}

func (w *world) addRandomPool(random *rand.Rand, team, model string) {
	l := Pool{Key: fmt.Sprint(team, "/p", len(w.Pools)), Team: team, GPUs: GPUs{model: 1}, Priority: random.IntN(2)}
	if !w.uniform {
		l.GPUs[model], l.NeverBorrows = 1<<random.IntN(3), random.IntN(8) == 0
		if random.IntN(5) == 0 {
			l.Selector = map[string]string{"rack": "0"}
		}
	}
	w.Pools = append(w.Pools, l)
	for i := range 1 + random.IntN(5) {
		j := &job{
			name: fmt.Sprint(l.Key, "/j", i), pool: l.Key, nodes: 1,
			arrives: start.Add(time.Duration(random.IntN(40)) * tick), left: time.Duration(1+random.IntN(30)) * tick,
		}
		if random.IntN(4) == 0 {
			j.nodes += random.IntN(3)
		}
		if random.IntN(3) == 0 {
			j.left = 1000 * time.Hour
		}
		w.jobs = append(w.jobs, j)
	}
	// An autoscaler serves single pods before gangs.
	slices.SortStableFunc(w.jobs, func(a, b *job) int { return min(a.nodes, 2) - min(b.nodes, 2) })
}

func (w *world) pool(key string) *Pool {
	return &w.Pools[slices.IndexFunc(w.Pools, func(l Pool) bool { return l.Key == key })]
}

func (w *world) machine(key string) *Machine {
	return &w.Machines[slices.IndexFunc(w.Machines, func(m Machine) bool { return m.Key == key })]
}

// step lets one tick pass. It plans only where the provider would be woken, so a
// missing Wake shows as a wait that is too long.
func (w *world) step(check func(Plan)) {
	w.Now = w.Now.Add(tick)
	before := len(w.Machines)
	w.Machines = slices.DeleteFunc(w.Machines, func(m Machine) bool { return m.Doomed && !w.goesAt[m.Key].After(w.Now) })
	w.dirty = len(w.Machines) != before || !w.wake.IsZero() && !w.wake.After(w.Now)
	for _, j := range w.jobs {
		if slices.ContainsFunc(w.Machines, func(m Machine) bool { return m.Job == j.name }) {
			j.left -= tick
		}
	}
	for round := 0; ; round++ {
		for i := range w.Pools {
			w.autoscale(&w.Pools[i])
		}
		if !w.dirty {
			return
		}
		if round > 20 {
			w.t.Fatalf("at %s the planner does not come to rest", w.Now.Sub(start))
		}
		plan := Decide(w.Snapshot)
		check(plan)
		w.apply(plan)
	}
}

// autoscale starts and ends a pool's jobs, and sizes it for those that wait.
func (w *world) autoscale(l *Pool) {
	var spare []*Machine
	active, running := 0, map[string]int{}
	for i := range w.Machines {
		if m := &w.Machines[i]; m.Pool == l.Key && !m.Leaving {
			active, running[m.Job] = active+1, running[m.Job]+1
		}
	}
	var waiting []*job
	for _, j := range w.jobs {
		if j.pool != l.Key || j.arrives.After(w.Now) {
			continue
		}
		if j.left <= 0 || running[j.name] < j.nodes {
			w.stop(j)
			if j.left > 0 {
				waiting = append(waiting, j)
			}
		}
	}
	for i := range w.Machines {
		if m := &w.Machines[i]; m.Pool == l.Key && !m.Leaving && m.Job == "" {
			spare = append(spare, m)
		}
	}

	nodes, gangs, idle := active, []Gang(nil), []*Machine(nil)
	for _, j := range waiting {
		mine := spare[:min(j.nodes, len(spare))]
		spare = spare[len(mine):]
		if missing := j.nodes - len(mine); missing > 0 {
			if nodes, idle = nodes+missing, append(idle, mine...); j.nodes > 1 {
				gangs = append(gangs, Gang{j.name, missing})
			}
			continue
		}
		booted := !slices.ContainsFunc(mine, func(m *Machine) bool { return m.Started.Add(bootTime).After(w.Now) })
		for _, m := range mine {
			w.dirty = w.dirty || booted || !m.Spare.IsZero()
			if m.Spare, m.Yielding = (time.Time{}), (time.Time{}); booted {
				m.Job, m.Unused, m.BusySince = j.name, false, w.Now
			}
		}
	}
	for _, m := range slices.Concat(idle, spare) {
		if m.Spare.IsZero() {
			m.Spare, w.dirty = w.Now, true
		}
		if !m.Yielding.IsZero() || !m.Spare.Add(idleTime).After(w.Now) {
			w.doom(m, w.Now.Add(tick))
			if active--; slices.Contains(spare, m) {
				nodes--
			} else {
				gangs[0].Nodes++
			}
		}
	}
	w.dirty = w.dirty || l.Nodes != nodes || !slices.Equal(l.Gangs, gangs)
	if l.Nodes, l.Gangs = nodes, gangs; nodes <= active {
		l.Since = time.Time{}
	} else if l.Since.IsZero() {
		l.Since = w.Now
	}
}

func (w *world) stop(j *job) {
	for i := range w.Machines {
		if m := &w.Machines[i]; m.Job == j.name {
			m.Job, m.Unused, w.dirty = "", true, true
		}
	}
}

func (w *world) doom(m *Machine, goesAt time.Time) {
	m.Leaving, m.Doomed, w.goesAt[m.Key], w.dirty = true, true, goesAt, true
}

func (w *world) apply(plan Plan) {
	w.Waits, w.wake, w.dirty = plan.Waits, plan.Wake, len(plan.Grants)+len(plan.Releases) > 0
	for _, r := range plan.Reclaims {
		m := w.machine(r.Machine)
		m.FreedFor, w.pool(m.Pool).LastReclaim = r.For, w.Now
		// Its pods hold out for as long as they can.
		w.doom(m, r.Deadline.Add(Drain))
	}
	for _, key := range plan.Releases {
		w.machine(key).Yielding = w.Now
	}
	for _, g := range plan.Grants {
		l := w.pool(g.Pool)
		w.serial, l.Since = w.serial+1, w.Now
		w.Machines = append(w.Machines, Machine{Key: fmt.Sprint("vm", w.serial), Team: l.Team, Pool: l.Key, GPUs: l.GPUs, Host: g.Host, Started: w.Now, Unused: true})
	}
}

// sum adds up the GPUs of a model that the chosen machines hold.
func (w *world) sum(model string, chosen func(*Machine) bool) (gpus int) {
	for i := range w.Machines {
		if chosen(&w.Machines[i]) {
			gpus += w.Machines[i].GPUs[model]
		}
	}
	return gpus
}

func (w *world) held(team, model string) int {
	return w.sum(model, func(m *Machine) bool { return m.Team == team && !m.Doomed })
}

func (w *world) borrowed(team, model string) int {
	return w.held(team, model) - w.Models[model].Guarantees[team]
}

func (w *world) missing(l *Pool) int {
	missing := l.Nodes
	for _, m := range w.Machines {
		if m.Pool == l.Key && !m.Leaving {
			missing--
		}
	}
	return missing
}

func modelOf(gpus GPUs) (model string) {
	for model = range gpus {
	}
	return model
}
