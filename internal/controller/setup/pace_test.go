package setup

import (
	"errors"
	"fmt"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// booting returns a composite's pool as it is stored, and with some progress.
func booting(composite, name string) (stored, updated *infra.NodePool) {
	stored = &infra.NodePool{ObjectMeta: metav1.ObjectMeta{
		UID:             types.UID(composite + name),
		OwnerReferences: []metav1.OwnerReference{{UID: types.UID(composite), Controller: new(true)}},
	}}
	stored.SetConditions(xpv2.ReconcileSuccess(), xpv2.Unavailable().WithMessage("booting"))
	updated = stored.DeepCopy()
	updated.SetConditions(xpv2.Unavailable().WithMessage("joining"))
	return stored, updated
}

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func poolPacer() (*pacer[*infra.NodePool], *clocktesting.FakeClock) {
	clock := clocktesting.NewFakeClock(start)
	return newPacer(clock, NewBreakers(DefaultBreakerBurst), func(stored, updated *infra.NodePool) bool {
		return stored.Observation().Desired != updated.Observation().Desired
	}), clock
}

func TestOnlyMereProgressIsHeldBack(t *testing.T) {
	for name, c := range map[string]struct {
		change func(stored, updated *infra.NodePool)
		want   time.Duration
	}{
		"another message":            {func(_, _ *infra.NodePool) {}, settle},
		"a new resource's":           {func(_, p *infra.NodePool) { p.CreationTimestamp.Time = start.Add(-time.Second) }, startup - time.Second},
		"a first report":             {func(stored, _ *infra.NodePool) { stored.Status.Conditions = nil }, 0},
		"ready":                      {func(_, p *infra.NodePool) { p.SetConditions(xpv2.Available()) }, 0},
		"a new generation":           {func(_, p *infra.NodePool) { p.SetConditions(xpv2.Unavailable().WithObservedGeneration(2)) }, 0},
		"an error":                   {func(_, p *infra.NodePool) { p.SetConditions(xpv2.ReconcileError(errors.New("refused"))) }, 0},
		"the kind's own significant": {func(_, p *infra.NodePool) { p.Observation().Desired++ }, 0},
		"a deletion":                 {func(_, p *infra.NodePool) { p.DeletionTimestamp = new(metav1.Now()) }, 0},
		"part of no composite":       {func(_, p *infra.NodePool) { p.OwnerReferences = nil }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			pacer, _ := poolPacer()
			stored, updated := booting("a", "pool")
			c.change(stored, updated)
			if got := pacer.hold(stored, updated); got != c.want {
				t.Errorf("it is held for %s, want %s", got, c.want)
			}
		})
	}
}

func TestRestlessSiblingsTakeTurnsAndLeaveOtherCompositesAlone(t *testing.T) {
	const siblings, seconds = 20, 600
	pacer, clock := poolPacer()
	reports := map[types.UID]int{}
	try := func(composite, name string) {
		if stored, updated := booting(composite, name); pacer.hold(stored, updated) == 0 {
			pacer.done(updated.UID)
			reports[updated.UID]++
		}
	}
	for range seconds {
		for i := range siblings {
			try("crowded", fmt.Sprint(i))
		}
		try("alone", "")
		clock.Step(time.Second)
	}

	allowed, total := int(seconds*time.Second/progressEvery), 0
	for i := range siblings {
		made := reports[types.UID(fmt.Sprint("crowded", i))]
		if total += made; made < allowed/siblings {
			t.Errorf("sibling %d reported %d times, less than its share of %d", i, made, allowed)
		}
	}
	if total > allowed+progressBurst {
		t.Errorf("the siblings reported %d times, want at most %d", total, allowed+progressBurst)
	}
	if reports["alone"] < allowed {
		t.Errorf("another composite's child reported %d times, want %d", reports["alone"], allowed)
	}
}

func TestEvenUrgentUpdatesNeverEmptyTheBreakersBucket(t *testing.T) {
	pacer, clock := poolPacer()
	// The real bucket, for a composite that reports on its children four times a second.
	tokens, written := float64(DefaultBreakerBurst), 0
	for range 1200 {
		before := written
		for i := range 30 {
			stored, updated := booting("a", fmt.Sprint(i))
			if updated.SetConditions(xpv2.Available()); pacer.hold(stored, updated) == 0 {
				written, tokens = written+1, tokens-updateCost
			}
		}
		if written > before {
			tokens -= updateCost
		}
		if tokens < 0 {
			t.Fatalf("the breaker opens after %s and %d updates", clock.Since(start), written)
		}
		if stored, updated := booting("a", "slow"); clock.Since(start) > time.Second && pacer.hold(stored, updated) == 0 {
			t.Fatal("mere progress took the place of an urgent update")
		}
		clock.Step(composeTime)
		tokens += composeTime.Seconds() * refillPerSecond
	}
	if written < 100 {
		t.Errorf("only %d updates were written in five minutes", written)
	}
}
