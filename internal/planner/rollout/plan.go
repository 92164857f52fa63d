package rollout

import (
	"cmp"
	"slices"
	"time"
)

// An Action is one thing to do to one machine.
type Action string

// The actions. Those up to Retire also write the Step's Record on the VM.
const (
	// Create makes a token, a Secret and a VM. The Step names no machine.
	Create Action = "Create"
	// ExtendToken keeps the token of a waiting VM alive.
	ExtendToken Action = "ExtendToken"
	// RevokeToken deletes the token of a VM that has joined.
	RevokeToken Action = "RevokeToken"
	// Note only writes the Record.
	Note Action = "Note"
	// Retire commits a machine to leaving.
	Retire Action = "Retire"
	// Cordon keeps new pods off the Node.
	Cordon Action = "Cordon"
	// Drain cordons the Node and evicts its pods.
	Drain Action = "Drain"
	// Stop is Drain without regard to disruption budgets.
	Stop Action = "Stop"
	// Delete deletes the VM.
	Delete Action = "Delete"
	// Sweep removes a orphan from the tenant, if that is reachable, and then from the host.
	Sweep Action = "Sweep"
)

// A Step is an Action and its object.
type Step struct {
	Action  Action
	Machine string
	Record  Record
	// Why explains a Retire, or a Delete that did not wait.
	Why string
}

// A Result is a plan.
type Result struct {
	// Steps are taken in order. Stopping after any of them is safe.
	Steps  []Step
	Report Report
	// Memory goes into the next plan for this pool.
	Memory Memory
	// Wake is when to plan again even if nothing changes. Zero is never.
	Wake time.Time
}

// Decisive is true if the plan adds or gives up a machine. Such a plan must
// come from a current reading of the host, not from a cache.
func (r Result) Decisive() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool {
		return s.Action == Create || s.Action == Retire || s.Action == Delete || s.Action == Sweep
	})
}

// Repairs is true if the plan gives up a machine as failed.
func (r Result) Repairs() bool {
	return slices.ContainsFunc(r.Steps, func(s Step) bool { return s.Action == Retire && s.Record.Retirement.Reason == Failed })
}

// Plan decides the next steps. It changes neither argument.
func Plan(s Snapshot, memory Memory, now time.Time) Result {
	p := newPlanner(s, memory, now)
	p.removeRetired()
	switch {
	case s.Pool.Mode != Run:
		p.retireAll()
	case s.Reachable:
		p.followJoins()
		p.want = p.target()
		p.refreshRecords()
		p.retireRequested()
		p.repair()
		p.resize()
	default:
		p.evacuate()
	}
	p.sweep()
	report := p.report()
	return Result{Steps: p.steps, Report: report, Memory: p.after, Wake: p.wake}
}

// A planner works on its own copy of the machines, and keeps that copy as it
// will be after the steps so far.
type planner struct {
	pool      Pool
	machines  []*Machine
	orphans   []string
	reachable bool
	limit     *Limit
	want      Revision

	now, wake     time.Time
	before, after Memory
	steps         []Step

	// For the report: why a machine is stuck or has not left yet, and how many
	// VMs the limit has refused.
	notes   map[string]string
	refused int
	// allowed is how many VMs are to be created, in this plan or the next ones.
	allowed int
}

func newPlanner(s Snapshot, memory Memory, now time.Time) *planner {
	p := &planner{
		pool: s.Pool, orphans: s.Orphans, reachable: s.Reachable, limit: s.Limit, want: s.Pool.Offer,
		now: now, before: memory, after: memory, notes: map[string]string{},
	}
	p.after.since = map[wait]time.Time{}
	for _, m := range s.Machines {
		p.machines = append(p.machines, &m)
	}
	slices.SortFunc(p.machines, func(a, b *Machine) int {
		return cmp.Or(cmp.Compare(a.Serial, b.Serial), cmp.Compare(a.Name, b.Name))
	})
	return p
}

func (p *planner) do(action Action, m *Machine, why string) {
	p.steps = append(p.steps, Step{Action: action, Machine: m.Name, Record: m.Record, Why: why})
}

func (p *planner) retire(m *Machine, reason Reason, why string) {
	m.Retirement = &Retirement{Reason: reason, At: p.now}
	p.do(Retire, m, why)
}

// active returns the machines that are not leaving, oldest first.
func (p *planner) active() []*Machine {
	return filter(p.machines, not((*Machine).leaving))
}

func filter(machines []*Machine, keep func(*Machine) bool) []*Machine {
	return slices.DeleteFunc(slices.Clone(machines), not(keep))
}

func count(machines []*Machine, is func(*Machine) bool) int {
	n := 0
	for _, m := range machines {
		if is(m) {
			n++
		}
	}
	return n
}

func not(is func(*Machine) bool) func(*Machine) bool {
	return func(m *Machine) bool { return !is(m) }
}
