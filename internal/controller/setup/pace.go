package setup

import (
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/scope"
)

// Each status update of a child is charged to its composite's circuit breaker.
const (
	// settle is the least delay, so that a short-lived state is never written.
	settle = 2 * time.Second
	// For startup after its creation a resource writes no progress: its composite
	// needs the whole burst for first statuses and for children that turn ready.
	startup = 10 * time.Second
	// The children of one kind and composite share this rate limit.
	progressEvery = 6 * time.Second
	progressBurst = 4

	// An update waits while less than this share of the default burst is left. Addons
	// are many, and leave room for the parts that the autoscaler and all others act on.
	progressReserve = 0.75
	addonReserve    = 0.2
	urgentReserve   = 0.1

	// forgetAfter is longer than any child of the largest composite waits.
	forgetAfter = time.Hour
)

// Significant reports whether a status differs in something that a controller acts on.
type Significant[T resource.Managed] func(stored, updated T) bool

// A pacer rate-limits the status updates of composed resources that only report
// progress. A significant change is delayed only to keep the breaker closed.
type pacer[T resource.Managed] struct {
	clock       clock.PassiveClock
	breakers    *Breakers
	significant Significant[T]

	mu sync.Mutex
	// limiters are keyed by the composite's UID, and slots by the child's.
	limiters, slots *cache.Expiring
}

// A slot is when a delayed status update is next considered.
type slot struct {
	at time.Time
	// reserved is true once the settle time is over and a token of the rate limit is reserved.
	reserved bool
}

func newPacer[T resource.Managed](c clock.PassiveClock, breakers *Breakers, significant Significant[T]) *pacer[T] {
	return &pacer[T]{clock: c, breakers: breakers, significant: significant, limiters: cache.NewExpiring(), slots: cache.NewExpiring()}
}

func (p *pacer[T]) hold(before, after client.Object) time.Duration {
	stored, updated := before.(T), after.(T)
	composite := metav1.GetControllerOf(updated)
	if composite == nil || meta.WasDeleted(updated) {
		return 0
	}
	now, reserve := p.clock.Now(), urgentReserve
	if _, isAddon := after.(scope.Addon); isAddon {
		reserve = addonReserve
	}
	if !conditionsChanged(stored, updated) && !p.significant(stored, updated) {
		if wait := p.turnOf(updated, composite.UID, now); wait > 0 {
			return wait
		}
		reserve = progressReserve
	}
	newSpec := stored.GetCondition(xpv2.TypeReady).ObservedGeneration != updated.GetCondition(xpv2.TypeReady).ObservedGeneration
	return p.breakers.admit(composite.UID, reserve, newSpec, now)
}

// turnOf returns how long a report of progress waits for its turn.
func (p *pacer[T]) turnOf(updated T, composite types.UID, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	next := slot{at: now.Add(max(settle, startup-now.Sub(updated.GetCreationTimestamp().Time)))}
	if held, ok := p.slots.Get(updated.GetUID()); ok {
		next = held.(slot)
	}
	if !next.reserved && !next.at.After(now) {
		next = slot{at: now.Add(p.limiterOf(composite).ReserveN(now, 1).DelayFrom(now)), reserved: true}
	}
	p.slots.Set(updated.GetUID(), next, forgetAfter)
	return max(next.at.Sub(now), 0)
}

func (p *pacer[T]) done(child types.UID) { p.slots.Delete(child) }

func (p *pacer[T]) limiterOf(composite types.UID) *rate.Limiter {
	limiter, ok := p.limiters.Get(composite)
	if !ok {
		limiter = rate.NewLimiter(rate.Every(progressEvery), progressBurst)
	}
	p.limiters.Set(composite, limiter, forgetAfter)
	return limiter.(*rate.Limiter)
}

// conditionsChanged reports whether Ready or Synced changed, or was first set.
func conditionsChanged(stored, updated resource.Managed) bool {
	before, after := stored.GetCondition(xpv2.TypeReady), updated.GetCondition(xpv2.TypeReady)
	return before.Status != after.Status || before.ObservedGeneration != after.ObservedGeneration ||
		!stored.GetCondition(xpv2.TypeSynced).Equal(updated.GetCondition(xpv2.TypeSynced))
}
