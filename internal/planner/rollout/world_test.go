package rollout

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"
)

// tick is how long the simulated world takes over each stage of anything.
const tick = 20 * time.Second

var testTimeouts = Timeouts{
	Token: 4 * time.Minute, Join: 3 * time.Minute, Startup: 3 * time.Minute, Unready: 2 * time.Minute,
	Backoff: tick, Capacity: time.Minute, Detach: 2 * time.Minute, Evacuation: 4 * time.Minute, Migration: 5 * time.Minute,
}

// A fault is what keeps an instance from becoming a working node.
type fault int

const (
	healthy fault = iota
	neverJoins
	neverAdvertises
	hung
)

// A vm is the truth about a machine.
type vm struct {
	Machine
	fault fault
	// version changes with each write, as an object's resource version does.
	version int
	// emptied is when a drain moved its last pod.
	emptied time.Time
}

// A world is a host, a tenant and a controller that follows the planner.
type world struct {
	t    *testing.T
	now  time.Time
	pool Pool

	vms     []*vm
	orphans []string
	serial  int
	// slots is how many VMs the host can run, and quota how many it admits.
	slots, quota int
	outage       bool
	// budgetBlocks refuses evictions, and volumesStuck keeps volumes attached.
	budgetBlocks, volumesStuck bool
	// faults are those of every VM of a template.
	faults map[string]fault

	memory Memory
	last   Result
	seen   Snapshot
	// cache, if set, is an older view of the VMs that the next plan starts from.
	cache []vm
	// crashAfter, if above zero, kills the controller after that many steps less one.
	crashAfter int
	history    []Step
}

func newWorld(t *testing.T, replicas int) *world {
	t.Helper()
	return &world{
		t: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), slots: math.MaxInt, quota: math.MaxInt, faults: map[string]fault{},
		pool: Pool{
			Replicas: replicas, MaxSurge: 1, Timeouts: testTimeouts,
			Offer: Revision{Template: "1:a", Version: "v1.33.1", Image: "ubuntu", CPU: "1", Memory: "4Gi", CA: "ca"},
		},
	}
}

// settled returns a world whose pool is whole, with an empty history.
func settled(t *testing.T, replicas int) *world {
	t.Helper()
	w := newWorld(t, replicas)
	w.converge()
	w.history = nil
	return w
}

func (w *world) run(d time.Duration) {
	w.t.Helper()
	for end := w.now.Add(d); w.now.Before(end); {
		w.step()
	}
}

func (w *world) step() {
	w.t.Helper()
	w.now = w.now.Add(tick)
	w.advance()
	w.reconcile()
}

// converge runs until the spec is in force and nothing is left to do.
func (w *world) converge() {
	w.t.Helper()
	for range 2000 {
		w.step()
		if w.last.Report.Stage == StageReady && len(w.last.Steps) == 0 {
			if len(w.vms) != w.pool.Replicas || w.working() != w.pool.Replicas || len(w.orphans) > 0 {
				w.fail("Ready with %d VMs, %d working, and orphans %v", len(w.vms), w.working(), w.orphans)
			}
			return
		}
	}
	w.fail("the pool does not converge")
}

// advance moves every VM one stage on.
func (w *world) advance() {
	for _, v := range slices.Clone(w.vms) {
		before := v.Instance
		switch {
		case v.Instance.DownHost != "":
		case v.Deleting:
			w.vms = slices.DeleteFunc(w.vms, func(other *vm) bool { return other == v })
			w.orphans = append(w.orphans, v.Name)
		case v.Instance.ID == "" || v.Instance.State == Queued:
			w.place(v)
		case v.Instance.State == Starting:
			v.Instance.State = Running
		case v.Node != nil && (v.fault == hung || v.restarted()):
			v.Node.Ready = false
		case w.outage || v.fault == hung:
		case v.Node == nil:
			if v.fault != neverJoins && w.now.Before(v.TokenExpires) {
				v.Node = &Node{LacksGPUs: true}
			}
		case !v.Node.Ready:
			v.Node.Ready = true
		case v.Node.LacksGPUs:
			v.Node.LacksGPUs = v.fault == neverAdvertises
		case !v.Node.Cordoned:
			v.Node.Pods, v.Node.HasVolumes = []string{"default/app"}, true
		case len(v.Node.Pods) == 0:
			v.Node.HasVolumes = v.Node.HasVolumes && w.volumesStuck
		}
		if v.Instance != before {
			v.version++
		}
	}
}

func (w *world) place(v *vm) {
	placed := w.count(func(other *vm) bool { return other.Instance.ID != "" && other.Instance.State != Queued })
	if v.Instance.ID == "" {
		v.Instance.ID = fmt.Sprint(v.Name, "@", w.now.Unix())
	}
	if v.Instance.State = Queued; placed < w.slots {
		v.Instance.State = Starting
	}
}

func (w *world) view() []vm {
	var view []vm
	for _, v := range w.vms {
		view = append(view, *v)
	}
	return view
}

// snapshot joins a view of the host with the tenant as it is now.
func (w *world) snapshot(view []vm) Snapshot {
	s := Snapshot{Pool: w.pool, Orphans: slices.Clone(w.orphans), Reachable: !w.outage}
	if w.quota != math.MaxInt {
		s.Limit = &Limit{Room: w.quota - len(view), Reason: "over the cap"}
	}
	for _, v := range view {
		v.Node, v.MakesRoom = nil, true
		if live := w.find(v.Name); live != nil && live.Node != nil && !w.outage {
			v.Node = new(*live.Node)
		}
		s.Machines = append(s.Machines, v.Machine)
	}
	return s
}

// reconcile acts as the controller does: only when woken, and on a cached view
// only if the plan is not decisive.
func (w *world) reconcile() {
	w.t.Helper()
	view := w.view()
	current := w.snapshot(view)
	if reflect.DeepEqual(current, w.seen) && (w.last.Wake.IsZero() || w.now.Before(w.last.Wake)) {
		w.last.Steps = nil
		return
	}
	w.seen = current
	result := Plan(current, w.memory, w.now)
	if w.cache != nil {
		if stale := Plan(w.snapshot(w.cache), w.memory, w.now); !stale.Decisive() {
			// The cache's catching up is a wake-up of its own.
			result, view, w.seen = stale, w.cache, Snapshot{}
			result.Report.Stage = StageRollout
		}
		w.cache = nil
	}
	w.last, w.memory = result, result.Memory

	for i, step := range result.Steps {
		if i+1 == w.crashAfter {
			w.restart()
			break
		}
		if !w.take(step, view) {
			w.seen = Snapshot{}
			break
		}
		w.history = append(w.history, step)
	}
	w.crashAfter = 0
}

func (w *world) restart() { w.memory, w.seen = Memory{}, Snapshot{} }

// take returns false if the host refuses the step as a conflict.
func (w *world) take(step Step, view []vm) bool {
	w.t.Helper()
	v := w.find(step.Machine)
	if step.Action != Create && step.Action != Sweep && v == nil {
		return false
	}
	w.check(step, v)
	switch step.Action {
	case Create:
		w.serial++
		machine := Machine{Name: fmt.Sprint("n", w.serial), Serial: w.serial, Record: step.Record}
		w.vms = append(w.vms, &vm{Machine: machine, fault: w.faults[step.Record.Revision.Template]})
	case Sweep:
		w.orphans = slices.DeleteFunc(w.orphans, func(name string) bool { return name == step.Machine })
	case Delete:
		v.Deleting = true
		v.version++
	case Drain, Stop:
		v.Node.Cordoned = true
		if v.Node.Ready && (step.Action == Stop || !w.budgetBlocks) {
			v.Node.Pods, v.emptied = nil, w.now
		}
	default:
		read := &view[slices.IndexFunc(view, func(seen vm) bool { return seen.Name == v.Name })]
		if read.version != v.version {
			return false
		}
		v.Record = step.Record
		v.version++
		read.version++
	}
	return true
}

func (w *world) find(name string) *vm {
	if i := slices.IndexFunc(w.vms, func(v *vm) bool { return v.Name == name }); i >= 0 {
		return w.vms[i]
	}
	return nil
}

func (w *world) count(is func(*vm) bool) (n int) {
	for _, v := range w.vms {
		if is(v) {
			n++
		}
	}
	return n
}

// works is the world's own judgement, apart from the planner's stages.
func (v *vm) works() bool {
	return !v.Deleting && v.Retirement == nil && v.Instance.State == Running &&
		(v.JoinedAs == "" || v.JoinedAs == v.Instance.ID) && v.Node != nil && v.Node.Ready && !v.Node.LacksGPUs
}

func (w *world) working() int { return w.count((*vm).works) }

// did counts the steps of one kind so far.
func (w *world) did(action Action) (n int) {
	for _, step := range w.history {
		if step.Action == action {
			n++
		}
	}
	return n
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	for _, step := range w.history[max(0, len(w.history)-15):] {
		w.t.Logf("%s %s %s", step.Action, step.Machine, step.Why)
	}
	for _, v := range w.vms {
		w.t.Logf("%s is %s: %+v, %+v, fault %d", v.Name, v.Stage(), v.Revision, v.Node, v.fault)
	}
	w.t.Logf("pool %+v, slots %d, quota %d: %s", w.pool, w.slots, w.quota, w.last.Report.Message)
	w.t.Fatalf(format, args...)
}
