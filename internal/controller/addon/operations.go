package addon

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm"
)

const (
	firstRetry   = 2 * time.Second
	longestRetry = 5 * time.Minute
	// freeRounds is how many operations may succeed in a row without the release
	// coming to rest, before something is taken to be fighting it.
	freeRounds = 4

	// Rendering a chart takes much memory, so only so many operations start at
	// once. One that takes longer than its turn makes room: it is waiting for its
	// cluster, and must hold up no other.
	startingAtOnce = 6
	turn           = 5 * time.Second
)

// A releaseID names a release among all targets.
type releaseID struct {
	target          address
	namespace, name string
}

// An operation is work on a release that outlives the reconcile that starts it.
type operation struct {
	action action
	// goal changes with what is wanted, which ends the back-off.
	goal string
	run  func(context.Context) error
}

// progress is how the operations on a release have gone since it was last at rest.
type progress struct {
	// running is the action under way, if any.
	running action
	goal    string

	rounds, failures int
	// err is that of the last operation that ended.
	err     error
	retryAt time.Time
}

// operations runs one operation at a time on each release. It holds nothing that
// a restart would miss: what was under way is found pending, and taken up again.
type operations struct {
	clock clock.PassiveClock
	turns chan struct{}
	wg    sync.WaitGroup

	mu       sync.Mutex
	stopped  bool
	releases map[releaseID]*tracked
}

type tracked struct {
	progress
	cancel context.CancelFunc
	// waiters are the Addons that saw it running.
	waiters map[client.ObjectKey]func()
}

func newOperations(c clock.PassiveClock) *operations {
	return &operations{clock: c, turns: make(chan struct{}, startingAtOnce), releases: map[releaseID]*tracked{}}
}

// Start waits for the provider to stop or lose its lease, and ends every
// operation, so that none runs beside those of the next leader.
func (o *operations) Start(ctx context.Context) error {
	<-ctx.Done()
	o.mu.Lock()
	o.stopped = true
	for _, t := range o.releases {
		t.cancel()
	}
	o.mu.Unlock()
	o.wg.Wait()
	return nil
}

// follow returns a release's progress. If an operation is running, wake is
// called when it ends.
func (o *operations) follow(id releaseID, waiter client.ObjectKey, wake func()) progress {
	o.mu.Lock()
	defer o.mu.Unlock()
	t, ok := o.releases[id]
	if !ok {
		return progress{}
	}
	if t.running != none {
		t.waiters[waiter] = wake
	}
	return t.progress
}

// begin starts an operation unless one is running. Either way, wake is called at the end.
func (o *operations) begin(id releaseID, op operation, waiter client.ObjectKey, wake func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	t := o.releases[id]
	if t != nil && t.running != none {
		t.waiters[waiter] = wake
		return
	}
	if o.stopped {
		return
	}
	if t == nil || t.goal != op.goal {
		t = &tracked{progress: progress{goal: op.goal}}
		o.releases[id] = t
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.running, t.cancel, t.waiters = op.action, cancel, map[client.ObjectKey]func(){waiter: wake}
	o.wg.Go(func() {
		defer cancel()
		err := o.perform(ctx, op)
		for _, wake := range o.finish(t, err, ctx.Err() != nil) {
			wake()
		}
	})
}

func (o *operations) perform(ctx context.Context, op operation) (err error) {
	select {
	case o.turns <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	makeRoom := sync.OnceFunc(func() { <-o.turns })
	defer time.AfterFunc(turn, makeRoom).Stop()
	defer makeRoom()
	// Helm reads records that a tenant can forge, and one must not end the provider.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the chart or the release's record made Helm panic: %v", cause)
		}
	}()
	return op.run(ctx)
}

func (o *operations) finish(t *tracked, err error, interrupted bool) map[client.ObjectKey]func() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if interrupted {
		t.progress = progress{}
		return t.waiters
	}
	t.running, t.err = none, err
	t.rounds++
	if err != nil {
		t.failures++
	}
	t.retryAt = o.clock.Now().Add(t.pause())
	return t.waiters
}

// pause is how long the next operation must wait.
func (p progress) pause() time.Duration {
	doublings := p.failures - 1
	switch {
	case errors.Is(p.err, helm.ErrTimeout):
		// The attempt was itself the wait, and what it waits for may come any moment.
		doublings = 0
	case p.err == nil && p.rounds <= freeRounds:
		return 0
	case p.err == nil:
		doublings = p.rounds - freeRounds - 1
	}
	return min(firstRetry<<min(doublings, 16), longestRetry)
}

// interrupt ends a running operation whose goal is no longer wanted.
func (o *operations) interrupt(id releaseID, goal string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if t, ok := o.releases[id]; ok && t.goal != goal {
		t.cancel()
	}
}

// forget drops the progress of a release that is at rest, or gone.
func (o *operations) forget(id releaseID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if t, ok := o.releases[id]; ok && t.running == none {
		delete(o.releases, id)
	}
}

// abandon ends whatever runs on a release whose cluster is going, and drops it.
func (o *operations) abandon(id releaseID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if t, ok := o.releases[id]; ok {
		t.cancel()
		delete(o.releases, id)
	}
}
