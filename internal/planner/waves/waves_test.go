package waves_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
	"github.com/skerry-dev/skerry/internal/planner/waves"
)

const (
	progressing = catalogv1.RolloutProgressing
	halted      = catalogv1.RolloutHalted
	waiting     = catalogv1.RolloutWaiting
	complete    = catalogv1.RolloutComplete
)

func TestOneClusterGoesFirstAndThenABoundedNumber(t *testing.T) {
	w := newWorld(t, 2, 2, 2, 2)
	w.Target = "21"
	w.run(soak + 2*step)
	w.expect(progressing, "21 11 11 11")
	w.tick()
	w.expect(progressing, "21 21 21 11")
	if w.Stable != "11" {
		t.Error("the revision is stable before it has reached all")
	}
	w.run(3 * soak)
	w.expect(complete, "21 21 21 21")
	if w.tick(); w.Stable != "21" || len(w.last.Records) > 0 || !w.last.Wake.IsZero() {
		t.Errorf("at rest, %s is stable and the plan is %+v", w.Stable, w.last)
	}
}

func TestEachWaveSoaksBeforeTheNext(t *testing.T) {
	w := newWorld(t, 2, 1, 0, 0)
	w.Target = "21"
	w.run(2*soak + 4*step)
	w.expect(progressing, "11 11 21 21")
	w.tick()
	w.expect(progressing, "11 21 21 21")
}

func TestABrokenChangeHaltsUntilTheCatalogGoesBack(t *testing.T) {
	w := newWorld(t, 0, 0, 2)
	w.members[2].hasSecond = true
	w.Target = "x1"
	w.run(time.Hour)
	w.expect(halted, "x1 11 11")
	if !strings.HasPrefix(w.last.Message, "0 was healthy") {
		t.Errorf("the cause is %q", w.last.Message)
	}

	// An unrelated edit must not pass the broken chart on.
	w.Target = "x2"
	w.run(time.Hour)
	w.expect(halted, "x1 11 11")

	w.Target, w.Paused = "11", true
	w.members[0].Window = maintenance.Gate{HasWindows: true}
	w.tick()
	w.expect(catalogv1.RolloutPaused, "11 11 11")
}

func TestAFixGoesToTheHaltedClusterFirst(t *testing.T) {
	w := newWorld(t, 0, 0)
	w.Target = "x1"
	w.run(soak)
	w.Target = "21"
	w.tick()
	w.expect(halted, "21 11")
	w.run(4 * soak)
	w.expect(complete, "21 21")
}

func TestAClusterThatNeverSettlesHaltsAtTheTimeoutUnlessItIsIgnored(t *testing.T) {
	w := newWorld(t, 0, 2)
	w.Target = "21"
	w.tick()
	w.members[0].ownFault = true
	w.run(w.Timeout - step)
	w.expect(progressing, "21 11")
	w.tick()
	w.expect(halted, "21 11")
	w.members[0].Ignored = true
	w.tick()
	w.expect(progressing, "21 21")
}

func TestSleepingAndBrokenClustersNeitherBlockNorProve(t *testing.T) {
	w := newWorld(t, 0, 0, 2, 2)
	w.members[0].Asleep, w.members[1].ownFault = true, true
	w.Target = "21"
	w.run(soak)
	w.expect(progressing, "11 11 21 11")
	w.run(3 * soak)
	w.expect(complete, "21 21 21 21")
}

func TestWithNoHealthyClusterAChangeStillGoesToOneAtATime(t *testing.T) {
	w := newWorld(t, 2, 2, 2)
	w.members[0].ownFault, w.members[1].ownFault, w.members[2].Asleep = true, true, true
	w.Target = "21"
	w.run(soak)
	w.expect(waiting, "21 11 11")
	w.run(time.Hour)
	w.expect(waiting, "21 21 11")
}

func TestOnlyAClusterWithTheChartProvesIt(t *testing.T) {
	w := newWorld(t, 0, 2, 2)
	w.members[1].hasSecond, w.members[2].hasSecond = true, true
	w.Target = "2x"
	w.run(time.Hour)
	w.expect(halted, "2x 2x 11")
}

func TestWindowsHoldAChangeAndARefreshLetsItIn(t *testing.T) {
	w := newWorld(t, 0, 2, 2)
	closed := maintenance.Gate{HasWindows: true, NextOpen: w.now.Add(24 * time.Hour)}
	w.members[0].Window, w.members[2].Window, w.members[2].Refresh = closed, closed, "long ago"
	w.tick()
	w.Target = "21"
	w.run(time.Hour)
	w.expect(waiting, "11 11 11")
	if !w.last.Wake.Equal(closed.NextOpen) {
		t.Errorf("it wakes at %s", w.last.Wake)
	}

	w.members[0].Refresh = "now"
	w.run(time.Hour)
	w.expect(waiting, "21 21 11")
	if !w.members[0].Record.Refreshed || w.Stable != "21" {
		t.Errorf("%s is stable, and the record is %+v", w.Stable, w.members[0].Record)
	}
}

// Each history edits the Catalog at random, with broken versions among the good,
// while clusters sleep, fail and wait for windows.
func TestSeededHistories(t *testing.T) {
	for seed := range uint64(500) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		for i := range 3 + random.IntN(8) {
			w.members = append(w.members, &member{Cluster: waves.Cluster{Name: fmt.Sprint(i), Wave: random.IntN(3), Revision: "11"}, hasSecond: random.IntN(2) == 0})
		}
		for range 300 {
			switch m := w.members[random.IntN(len(w.members))]; random.IntN(40) {
			case 0:
				w.Target = string([]byte{"123x"[random.IntN(4)], "12x"[random.IntN(3)]})
			case 1:
				m.Asleep = !m.Asleep
			case 2:
				m.ownFault = !m.ownFault
			case 3:
				m.Window = maintenance.Gate{HasWindows: true, Open: !m.Window.Open}
			case 4:
				w.Paused = !w.Paused
			}
			w.tick()
			if fault := w.checkAdmissions(); fault != "" {
				t.Fatalf("seed %d: %s", seed, fault)
			}
		}

		w.Target, w.Paused = "44", false
		for _, m := range w.members {
			m.Asleep, m.ownFault, m.Window = false, false, maintenance.Gate{}
		}
		w.run(time.Hour)
		w.expect(complete, strings.TrimSpace(strings.Repeat("44 ", len(w.members))))
	}
}

// checkAdmissions looks at the healthy clusters that the last plan changed.
func (w *world) checkAdmissions() string {
	healthy := func(c waves.Cluster) bool { return c.Unhealthy == "" && !c.Asleep }
	changing, admitted := 0, false
	for i, before := range w.Clusters {
		m := w.members[i]
		if trial := m.Record.Trial; trial != nil && !trial.Blind && trial.Healthy.IsZero() {
			changing++
		}
		if m.Revision == before.Revision || len(before.Changes) == 0 || !healthy(before) {
			continue
		}
		admitted = true
		for j, other := range w.Clusters {
			trial := w.members[j].Record.Trial
			switch {
			case w.Paused || before.Window.HasWindows && !before.Window.Open:
				return m.Name + " changed during a pause, or outside its window"
			case other.Wave < m.Wave && healthy(other) && w.members[j].Revision != w.Target && len(other.Changes) > 0:
				return fmt.Sprintf("%s changed before %s, which is in an earlier wave", m.Name, other.Name)
			case j != i && trial != nil && trial.Failed:
				return fmt.Sprintf("%s changed although %s has failed", m.Name, other.Name)
			case j != i && trial != nil && !trial.Blind && slices.ContainsFunc(before.Changes, func(change string) bool {
				return strings.HasSuffix(change, "x") && slices.Contains(trial.Changes, change) && !trial.Soaked
			}):
				return fmt.Sprintf("both %s and %s try a broken chart", m.Name, other.Name)
			}
		}
	}
	if admitted && changing > w.MaxConcurrent {
		return fmt.Sprint(changing, " clusters change at once")
	}
	return ""
}
