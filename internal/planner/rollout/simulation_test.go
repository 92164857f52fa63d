package rollout

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

var histories = flag.Int("histories", 2500, "how many random histories to simulate")

// Each history is a time of edits and faults, and then a calm in which the pool
// must converge. Repeat one with -run 'RandomHistories/seed=N$'.
func TestRandomHistoriesKeepTheBoundsAndConverge(t *testing.T) {
	t.Parallel()
	for seed := range *histories {
		if !t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { simulate(t, rand.New(rand.NewPCG(uint64(seed), 0))) }) {
			return
		}
	}
}

func simulate(t *testing.T, r *rand.Rand) {
	t.Helper()
	w := newWorld(t, r.IntN(7))
	var views [][]vm
	for range 40 + r.IntN(120) {
		if r.IntN(4) == 0 {
			edits[r.IntN(len(edits))](w, r)
		}
		if len(w.vms) > 0 && r.IntN(8) == 0 {
			v := w.vms[r.IntN(len(w.vms))]
			failures[r.IntN(len(failures))](w, v)
			v.version++
		}
		if views = append(views, w.view()); r.IntN(5) == 0 {
			w.cache = views[max(0, len(views)-1-r.IntN(4))]
		}
		if r.IntN(20) == 0 {
			w.crashAfter = 1 + r.IntN(3)
		}
		w.step()
	}

	// The calm leaves as little room as a pool can do with, or plenty.
	w.outage, w.budgetBlocks, w.pool.Mode, w.pool.Upgrading = false, false, Run, false
	w.pool.Maintenance.Open = w.pool.Maintenance.Windowed
	w.slots, w.quota = max(w.slots, w.pool.Replicas), max(w.quota, w.pool.Replicas)
	if w.faults[w.pool.Offer.Template] != healthy || w.count(func(v *vm) bool { return v.fault != healthy }) > 0 {
		// Faults that hit every node alike are left to a person, who edits the group.
		w.pool.Offer.Template = "1:fixed"
	}
	w.converge()

	for _, v := range w.vms {
		if v.Revision.Template != w.pool.Offer.Template || v.Revision.CA != w.pool.Offer.CA || !v.Revision.sameMinor(w.pool.Offer) {
			w.fail("%s is out of date in a Ready pool", v.Name)
		}
		if !v.TokenExpires.IsZero() {
			w.fail("%s has joined and keeps its token", v.Name)
		}
	}
	steps := len(w.history)
	w.restart()
	if w.run(20 * time.Minute); len(w.history) != steps {
		w.fail("a pool at rest takes steps")
	}
}

var edits = []func(*world, *rand.Rand){
	func(w *world, r *rand.Rand) { w.pool.Replicas = r.IntN(7) },
	func(w *world, r *rand.Rand) { w.pool.Offer.Template = fmt.Sprint("1:", r.IntN(4)) },
	func(w *world, r *rand.Rand) {
		w.pool.Offer.Template = fmt.Sprint("1:bad", w.now.Unix())
		w.faults[w.pool.Offer.Template] = neverJoins + fault(r.IntN(2))
	},
	func(w *world, r *rand.Rand) { w.pool.Offer.Image = fmt.Sprint("ubuntu", r.IntN(3)) },
	func(w *world, _ *rand.Rand) { w.pool.Offer.Version = "v1.34.1" },
	func(w *world, _ *rand.Rand) { w.pool.Offer.CA += "'" },
	func(w *world, r *rand.Rand) { w.pool.Upgrading = r.IntN(3) == 0 },
	func(w *world, r *rand.Rand) {
		w.pool.MaxSurge = r.IntN(4)
		w.pool.MaxUnavailable = max(r.IntN(3), 1-w.pool.MaxSurge)
	},
	func(w *world, r *rand.Rand) { w.pool.DrainTimeout = time.Duration(r.IntN(3)) * time.Minute },
	func(w *world, r *rand.Rand) {
		w.pool.Maintenance.Windowed = r.IntN(2) == 0
		w.pool.Maintenance.Open = w.pool.Maintenance.Windowed && r.IntN(2) == 0
	},
	func(w *world, _ *rand.Rand) { w.pool.Maintenance.Refresh += "x" },
	func(w *world, r *rand.Rand) { w.pool.Mode = []Mode{Run, Run, Run, Hibernate}[r.IntN(4)] },
	func(w *world, r *rand.Rand) { w.slots = []int{r.IntN(8), w.pool.Replicas, math.MaxInt}[r.IntN(3)] },
	func(w *world, r *rand.Rand) { w.quota = []int{r.IntN(8), w.pool.Replicas, math.MaxInt}[r.IntN(3)] },
	func(w *world, r *rand.Rand) { w.outage = r.IntN(3) == 0 },
	func(w *world, r *rand.Rand) { w.budgetBlocks = r.IntN(3) == 0 },
	func(w *world, r *rand.Rand) { w.volumesStuck = r.IntN(3) == 0 },
	func(w *world, _ *rand.Rand) { w.restart() },
}

var failures = []func(*world, *vm){
	func(_ *world, v *vm) { v.fault = hung },
	func(_ *world, v *vm) { v.Deleting = true },
	func(_ *world, v *vm) { v.Instance = Instance{} },
	func(_ *world, v *vm) { v.Instance.Evacuating = v.Instance.State == Running },
	func(_ *world, v *vm) { v.Node = nil },
	func(w *world, v *vm) {
		w.pool.Unwanted, w.pool.Replicas = []string{v.Name}, max(w.pool.Replicas-1, 0)
	},
}
