package setup

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
)

// DefaultBreakerBurst is that of Crossplane's flag --circuit-breaker-burst.
const DefaultBreakerBurst = 100

// Crossplane keeps a token bucket for each composite, and stops following it for
// five minutes once that is empty. These are its rates, in tokens.
const (
	refillPerSecond = 1
	// updateCost is for any change of the composite or of a child.
	updateCost = 2
	// startCost is for what Crossplane writes to a new composite before any child reports.
	startCost = 7 * updateCost
	// listCost is for each child that exists when Crossplane begins to watch its kind.
	listCost = 1
	// editCost is for what precedes a child's first report on a new spec: the
	// edit, the child's own change, and the composite's reports of both.
	editCost = 5 * updateCost

	// The composite reports once on the changes that come within one reconcile.
	composeTime = 250 * time.Millisecond
	// Crossplane does not watch children before it has created all of them.
	unwatched = 5 * time.Second
)

// Breakers estimates those buckets from the provider's own writes, so that it can
// slow down before one is empty.
type Breakers struct {
	burst float64

	mu      sync.Mutex
	buckets *cache.Expiring
}

type bucket struct {
	tokens                     float64
	firstSeen, at, lastCompose time.Time
}

// NewBreakers returns the estimate for a Crossplane with the given burst.
func NewBreakers(burst int) *Breakers {
	return &Breakers{burst: float64(burst), buckets: cache.NewExpiring()}
}

// admit charges a status update to a composite, unless less than the given share
// of the default burst is left. It then returns how long to wait.
func (b *Breakers) admit(composite types.UID, reserve float64, newSpec bool, now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	left := bucket{tokens: b.burst, firstSeen: now, at: now}
	if known, ok := b.buckets.Get(composite); ok {
		left = known.(bucket)
	}
	left.tokens, left.at = min(left.tokens+refillPerSecond*now.Sub(left.at).Seconds(), b.burst), now
	// Urgent updates need no more under a larger burst, and a larger reserve only takes longer to refill.
	if lack := reserve*min(b.burst, DefaultBreakerBurst) - left.tokens; lack > 0 {
		return max(time.Duration(lack/refillPerSecond*float64(time.Second)), composeTime)
	}

	if left.lastCompose.IsZero() && newSpec {
		left.tokens -= startCost
	}
	composes := now.Sub(left.lastCompose) >= composeTime
	if composes {
		left.tokens, left.lastCompose = left.tokens-updateCost, now
	}
	switch young := now.Sub(left.firstSeen) < unwatched; {
	case newSpec && young:
		left.tokens -= listCost
	case newSpec && composes:
		left.tokens -= editCost
	case newSpec:
		left.tokens -= 2 * updateCost
	default:
		left.tokens -= updateCost
	}
	b.buckets.Set(composite, left, forgetAfter)
	return 0
}
