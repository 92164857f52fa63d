package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func (w *world) expectReport(stage Stage, words string) {
	w.t.Helper()
	if r := w.last.Report; r.Stage != stage || !strings.Contains(r.Message, words) {
		w.fail("the pool reports %s %q, want %s with %q", r.Stage, r.Message, stage, words)
	}
}

func (w *world) expectSteps(action Action, want int) {
	w.t.Helper()
	if got := w.did(action); got != want {
		w.fail("%d steps of %s, want %d", got, action, want)
	}
}

func TestAnIdlePoolCreatesNothing(t *testing.T) {
	w := settled(t, 0)
	w.pool.Offer.Template = "1:b"
	w.run(time.Hour)
	w.expectSteps(Create, 0)
	w.expectReport(StageReady, "")
}

func TestARolloutUsesItsBoundsOnceTheFirstNodeWorks(t *testing.T) {
	w := settled(t, 6)
	w.pool.MaxSurge, w.pool.MaxUnavailable, w.pool.Offer.Template = 3, 2, "1:b"
	most, fewest := 0, 6
	for w.step(); w.last.Report.Stage != StageReady; w.step() {
		proven := w.count(func(v *vm) bool { return v.Proven && v.Revision.Template == "1:b" })
		if proven == 0 && (w.did(Create) > 1 || w.did(Retire) > 0) {
			w.fail("other nodes are touched before the first new one works")
		}
		most, fewest = max(most, len(w.vms)), min(fewest, w.working())
	}
	if most != 9 || fewest != 4 {
		w.fail("had up to %d VMs and down to %d working, want 9 and 4", most, fewest)
	}
	w.expectSteps(Create, 6)
}

func TestAGPUPoolRollsWithOneSpareGPUOrNone(t *testing.T) {
	for name, tc := range map[string]struct{ slots, quota, fewest int }{
		"one spare":      {slots: 6, quota: 99, fewest: 5},
		"none spare":     {slots: 5, quota: 99, fewest: 4},
		"none under cap": {slots: 99, quota: 5, fewest: 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, 5)
			w.slots, w.quota, w.pool.MaxSurge, w.pool.Offer.Template = tc.slots, tc.quota, 1, "1:b"
			for range 300 {
				w.step()
				if queued := w.count(func(v *vm) bool { return v.Instance.State == Queued }); w.working() < tc.fewest || queued > 1 {
					w.fail("%d nodes work and %d VMs queue", w.working(), queued)
				}
			}
			w.expectReport(StageReady, "")
			w.expectSteps(Create, 5)
		})
	}
}

func TestAQueuedVMKeepsItsTokenAndIsNeverRepaired(t *testing.T) {
	w := newWorld(t, 2)
	w.slots = 0
	w.run(30 * testTimeouts.Token)
	w.expectReport(StageCapacity, "waiting for capacity")
	if w.last.Report.Waiting != 2 {
		w.fail("Waiting is %d, want 2", w.last.Report.Waiting)
	}
	w.slots = 2
	w.converge()
	w.expectSteps(Create, 2)
	w.expectSteps(RevokeToken, 2)
}

func TestARolloutHaltsAtAFirstNodeThatAdvertisesNoGPU(t *testing.T) {
	for _, slots := range []int{99, 3} {
		t.Run(fmt.Sprint(slots, " slots"), func(t *testing.T) {
			w := settled(t, 3)
			w.slots, w.pool.MaxSurge, w.pool.MaxUnavailable = slots, 3, 3
			w.pool.Offer.Template, w.faults["1:b"] = "1:b", neverAdvertises
			w.run(2 * time.Hour)
			w.expectReport(StageGPUDriver, "the rollout is halted")
			if want := min(slots-1, 3); w.working() != want {
				w.fail("%d nodes work, want %d", w.working(), want)
			}
			w.pool.Offer.Template = "1:a"
			w.converge()
		})
	}
}

func TestSmallPoolsThatNeverJoinAreRetriedWithBackOff(t *testing.T) {
	for replicas := 1; replicas <= 2; replicas++ {
		w := newWorld(t, replicas)
		w.faults["1:a"] = neverJoins
		w.run(time.Hour)
		early := w.did(Create)
		w.run(time.Hour)
		if late := w.did(Create) - early; early < 3*replicas || late == 0 || 2*late > early {
			w.fail("%d VMs in the first hour and %d in the second, want retries that slow down", early, late)
		}
		for w.last.Report.Stage != StageJoin && w.did(Create) < 100 {
			w.step()
		}
		w.expectReport(StageJoin, "waiting for it to join")
		delete(w.faults, "1:a")
		w.converge()
	}
}

func TestAnOutageOfTheTenantAPIDeletesNothing(t *testing.T) {
	w := settled(t, 2)
	w.outage = true
	w.run(30 * time.Minute)
	w.expectReport(StageControlPlane, "tenant API")

	// The kubelets take a while to report again.
	w.outage = false
	for _, v := range w.vms {
		v.fault, v.Node.Ready = hung, false
	}
	w.run(testTimeouts.Unready - tick)
	for _, v := range w.vms {
		v.fault = healthy
	}
	w.converge()
	w.expectSteps(Retire, 0)
}

func TestRepairPausesWhenMostNodesFailTogether(t *testing.T) {
	w := settled(t, 5)
	for _, v := range w.vms[:4] {
		v.fault = hung
	}
	w.run(time.Hour)
	w.expectReport(StageLost, "looks like an outage")
	w.expectSteps(Retire, 0)

	w.vms[0].fault, w.vms[1].fault = healthy, healthy
	w.converge()
	w.expectSteps(Create, 2)
}

func TestAVMThatRestartsBlankIsReplacedAndItsNodeRemoved(t *testing.T) {
	w := settled(t, 1)
	w.vms[0].Instance = Instance{}
	w.converge()
	w.expectSteps(Create, 1)
	w.expectSteps(Sweep, 1)
}

func TestADrainWaitsForBudgetsAndVolumes(t *testing.T) {
	w := settled(t, 1)
	w.run(tick)
	w.budgetBlocks, w.volumesStuck, w.pool.Replicas = true, true, 0
	w.run(24 * time.Hour)
	w.expectReport(StageLeaving, "default/app")

	w.budgetBlocks = false
	w.run(testTimeouts.Detach)
	w.expectReport(StageLeaving, "volumes are detaching")
	w.expectSteps(Delete, 0)
	w.converge()
}

func TestNoBudgetHoldsUpAHostDrainForEver(t *testing.T) {
	w := settled(t, 2)
	w.run(tick)
	w.budgetBlocks, w.vms[0].Instance.Evacuating = true, true
	w.run(testTimeouts.Evacuation)
	w.expectSteps(Delete, 0)
	w.run(2 * tick)
	w.expectSteps(Delete, 1)
	w.converge()
}

func TestEditsWaitForTheWindow(t *testing.T) {
	w := settled(t, 2)
	w.pool.Maintenance = Maintenance{Windowed: true, Opens: w.now.Add(time.Hour)}
	w.pool.Offer.Template = "1:b"
	w.run(time.Hour - tick)
	w.expectReport(StageMaintenance, "window")
	if r := w.last; len(r.Report.Changes) != 2 || !r.Wake.Equal(w.pool.Maintenance.Opens) || len(w.history) > 0 {
		w.fail("changes %v, wake at %v", r.Report.Changes, r.Wake)
	}
	w.pool.Maintenance.Open = true
	w.converge()
	w.expectSteps(Create, 2)
}

func TestTheCatalogReplacesNothingUntilARefresh(t *testing.T) {
	w := settled(t, 2)
	// A refresh that brought nothing must not let a later change through.
	w.pool.Maintenance.Refresh = "first"
	w.converge()
	w.pool.Offer.Image, w.pool.Replicas = "newer", 3
	w.converge()
	if w.count(func(v *vm) bool { return v.Revision.Image == "newer" }) > 0 || len(w.last.Report.Changes) != 3 {
		w.fail("want three nodes of the old image, all pending")
	}

	w.pool.Maintenance.Refresh = "second"
	w.converge()
	w.expectSteps(Retire, 3)
	if len(w.last.Report.Changes) != 0 {
		w.fail("still pending: %v", w.last.Report.Changes)
	}
}

func TestANewHashSchemeReplacesNothingAndHidesNoLaterEdit(t *testing.T) {
	w := settled(t, 3)
	w.pool.Offer.Template = "2:x"
	w.converge()
	w.expectSteps(Retire, 0)
	w.pool.Offer.Template = "2:y"
	w.converge()
	w.expectSteps(Retire, 3)
}

func TestAnEditDuringAnUpgradeReplacesEachNodeOnce(t *testing.T) {
	w := settled(t, 3)
	w.pool.Upgrading, w.pool.Offer.Template = true, "1:b"
	w.run(time.Hour)
	w.expectReport(StageControlPlane, "upgraded")
	w.pool.Upgrading, w.pool.Offer.Version = false, "v1.35.0"
	w.converge()
	w.expectSteps(Create, 3)
}

func TestEveryWayOutReleasesAllVMs(t *testing.T) {
	for name, tc := range map[string]struct {
		mode   Mode
		outage bool
		within time.Duration
	}{
		"hibernation, past a shut budget":    {Hibernate, false, 6 * tick},
		"removal, past a shut budget":        {Remove, false, testTimeouts.Evacuation + 3*tick},
		"removal with a dead tenant API":     {Remove, true, removalGrace + 3*tick},
		"the cluster's deletion, API or not": {Teardown, true, 2 * tick},
	} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, 3)
			w.run(tick)
			w.pool.Mode, w.outage, w.budgetBlocks = tc.mode, tc.outage, true
			if w.run(tc.within); len(w.vms) > 0 {
				w.fail("%d VMs are left", len(w.vms))
			}
			if tc.mode == Remove && tc.outage {
				if len(w.orphans) != 3 {
					w.fail("of 3 Nodes that are still to be removed, %d are known", len(w.orphans))
				}
				w.outage = false
				w.run(2 * tick)
			}
			if len(w.orphans) > 0 {
				w.fail("%d orphans are left", len(w.orphans))
			}
		})
	}
}
