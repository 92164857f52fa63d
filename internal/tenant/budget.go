package tenant

import (
	"context"
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Limits for each tenant alone would add up with their number. So each gets a
// small allowance, and takes the rest from what all of them share.
const (
	sharedMirrorBytes = 96 << 20
	mirrorAllowance   = 1 << 20

	sharedResponseBytes = 48 << 20
	// responseAllowance holds the largest object that an API server stores.
	responseAllowance = 2 << 20
	// pageAllowance is for lists, which can be read in smaller pages, and for watches.
	pageAllowance = 256 << 10
)

var (
	mirrorBudget   = semaphore.NewWeighted(sharedMirrorBytes)
	responseBudget = semaphore.NewWeighted(sharedResponseBytes)
)

// An account is the memory of one mirror or response. It never waits for the
// budget, since a hostile tenant could keep its part for long.
type account struct {
	budget    *semaphore.Weighted
	allowance int64

	mu             sync.Mutex
	used, borrowed int64
}

// reserve makes sure of room for so many bytes in all.
func (a *account) reserve(total int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.borrowFor(total)
}

// add makes room for more bytes.
func (a *account) add(more int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used += more
	return a.borrowFor(a.used)
}

func (a *account) borrowFor(total int64) bool {
	if lack := total - a.allowance - a.borrowed; lack > 0 {
		if !a.budget.TryAcquire(lack) {
			return false
		}
		a.borrowed += lack
	}
	return true
}

// shrink gives back all that is not needed for so many bytes.
func (a *account) shrink(total int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.used = total
	if spare := a.borrowed - max(total-a.allowance, 0); spare > 0 {
		a.budget.Release(spare)
		a.borrowed -= spare
	}
}

type boundsKey struct{}

// bounds are those of a response.
type bounds struct {
	limit   int64
	account *account
}

// inPages is for a caller that takes in one page or one event at a time, and calls
// taken after each event.
func inPages(ctx context.Context, limit int64) (_ context.Context, taken func()) {
	a := &account{budget: responseBudget, allowance: pageAllowance}
	return context.WithValue(ctx, boundsKey{}, bounds{limit, a}), func() { a.shrink(0) }
}

// boundBody cuts a response off at its own limit, or when the budget is spent.
func boundBody(ctx context.Context, body io.ReadCloser) io.ReadCloser {
	b, ok := ctx.Value(boundsKey{}).(bounds)
	if !ok {
		b = bounds{MaxResponseBytes, &account{budget: responseBudget, allowance: responseAllowance}}
	}
	return &countedBody{ReadCloser: http.MaxBytesReader(nil, body, b.limit), account: b.account}
}

type countedBody struct {
	io.ReadCloser
	account *account
	closed  atomic.Bool
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	fits := b.account.add(int64(n))
	if b.closed.Load() { // A watch is closed while it is being read.
		b.account.shrink(0)
	}
	if !fits {
		return 0, &http.MaxBytesError{Limit: b.account.allowance}
	}
	return n, err
}

func (b *countedBody) Close() error {
	b.closed.Store(true)
	b.account.shrink(0)
	return b.ReadCloser.Close()
}
