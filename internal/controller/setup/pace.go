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
)

// Crossplane stops following a composite for five minutes once it and its
// children have changed fifty times, beyond one change in two seconds. A
// child's report is one change, and the composite's new status another.
const (
	// settle lets a passing state pass unreported.
	settle = 2 * time.Second
	// In its first seconds, a composite needs its whole burst for first reports
	// and for children that turn ready.
	youth = 10 * time.Second
	// The children of one kind and composite share this allowance.
	progressEvery = 6 * time.Second
	progressBurst = 4

	// forgetAfter outlasts the turns of a composite with the most children.
	forgetAfter = time.Hour
)

// Significant reports whether a status differs in something that a controller acts on.
type Significant[T resource.Managed] func(stored, updated T) bool

// A pacer spaces out the reports of mere progress by composed resources. All
// other changes of status are significant, which is never held back.
type pacer[T resource.Managed] struct {
	clock       clock.PassiveClock
	significant Significant[T]

	mu sync.Mutex
	// allowances are keyed by the composite's UID, and turns by the child's.
	allowances, turns *cache.Expiring
}

// A turn is when a held report is next looked at.
type turn struct {
	at time.Time
	// booked is true once it has settled, and drawn on the allowance.
	booked bool
}

func newPacer[T resource.Managed](c clock.PassiveClock, significant Significant[T]) *pacer[T] {
	return &pacer[T]{clock: c, significant: significant, allowances: cache.NewExpiring(), turns: cache.NewExpiring()}
}

func (p *pacer[T]) hold(before, after client.Object) time.Duration {
	stored, updated := before.(T), after.(T)
	composite := metav1.GetControllerOf(updated)
	if composite == nil || meta.WasDeleted(updated) || verdictChanged(stored, updated) || p.significant(stored, updated) {
		return 0
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.clock.Now()
	next := turn{at: now.Add(max(settle, youth-now.Sub(updated.GetCreationTimestamp().Time)))}
	if held, ok := p.turns.Get(updated.GetUID()); ok {
		next = held.(turn)
	}
	if !next.booked && !next.at.After(now) {
		next = turn{at: now.Add(p.allowance(composite.UID).ReserveN(now, 1).DelayFrom(now)), booked: true}
	}
	p.turns.Set(updated.GetUID(), next, forgetAfter)
	return max(next.at.Sub(now), 0)
}

func (p *pacer[T]) done(child types.UID) { p.turns.Delete(child) }

func (p *pacer[T]) allowance(composite types.UID) *rate.Limiter {
	limiter, ok := p.allowances.Get(composite)
	if !ok {
		limiter = rate.NewLimiter(rate.Every(progressEvery), progressBurst)
	}
	p.allowances.Set(composite, limiter, forgetAfter)
	return limiter.(*rate.Limiter)
}

// verdictChanged is true of a first report too.
func verdictChanged(stored, updated resource.Managed) bool {
	before, after := stored.GetCondition(xpv2.TypeReady), updated.GetCondition(xpv2.TypeReady)
	return before.Status != after.Status || before.ObservedGeneration != after.ObservedGeneration ||
		!stored.GetCondition(xpv2.TypeSynced).Equal(updated.GetCondition(xpv2.TypeSynced))
}
