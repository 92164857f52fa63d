// Package faults takes clusters through their whole life in a sandbox whose
// parts keep failing. `make test-faults` runs it.
package faults

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

var (
	total = flag.Int("faults", 0, "how many faults to inject; with none, no sandbox starts")
	seed  = flag.Uint64("seed", 1, "chooses the faults, their order and their lengths")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *total > 0 {
		harness.Main(m, harness.HastyEdits()...)
	}
}

// perRound is how many faults fall on one step of each cluster's life.
const perRound = 20

func TestClustersConvergeWhateverFails(t *testing.T) {
	box, dice := harness.Sandbox(t), rand.New(rand.NewPCG(*seed, 0))
	box.NeedMinors(oldMinor, newMinor)

	// One cluster is never changed. The others are half a life apart, so that
	// two rounds see every step.
	bystander, young, old := &life{T: t, dice: dice}, &life{T: t, dice: dice}, &life{T: t, dice: dice}
	all := []*life{bystander, young, old}
	bystander.create()
	old.create()
	old.age = 2
	bystander.audit()
	old.audit()

	saboteur := newSaboteur(t, box, dice)
	rounds := max(2, *total/perRound)
	for round := range rounds {
		began, steps := time.Now(), fmt.Sprint(young.step(), " and ", old.step())
		for saboteur.count() < *total*(round+1)/rounds {
			saboteur.strike(all[dice.IntN(len(all))].ns)
		}
		calm := time.Now()
		for _, l := range all {
			l.audit()
		}
		t.Logf("round %d, %s: faults for %.0f s, converged %.0f s after the last", round+1, steps, calm.Sub(began).Seconds(), time.Since(calm).Seconds())
	}
	for _, l := range all {
		if l.cluster != nil {
			l.remove()
		}
	}
	for _, l := range all {
		l.audit()
	}
	t.Logf("seed %d, %d faults: %v", *seed, saboteur.count(), saboteur.struck)
}
