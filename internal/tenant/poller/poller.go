// Package poller asks tenants, in the background, for what is not worth a
// watch. A tenant that answers slowly or never thus holds up no reconcile.
package poller

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/tenant"
	"github.com/skerry-dev/skerry/internal/tenant/oidc"
)

// firstRetry is the wait after a round that failed. It doubles up to the interval.
const firstRetry = 250 * time.Millisecond

// outageAfter is how long an API must fail to count as down. Its pods are replaced in less.
const outageAfter = 10 * time.Second

// A Question says what is wanted of one tenant, beside the state of its tunnel.
type Question struct {
	Cluster *tenant.Cluster
	// Wildcards asks for the host names in use under these.
	Wildcards []string
	// Bindings asks for the OIDC bindings. They are also listed until none is left.
	Bindings bool
	// Webhooks asks whether one would keep the cluster from waking.
	Webhooks bool
	// RewriteSecrets has every Secret stored again, which encrypts it.
	RewriteSecrets bool
	// Volumes, unless it is zero, asks for the claims whose volume is gone.
	Volumes Volumes
}

func (q Question) equal(other Question) bool {
	return q.Cluster == other.Cluster && slices.Equal(q.Wildcards, other.Wildcards) && q.Bindings == other.Bindings && q.Webhooks == other.Webhooks &&
		q.Volumes == other.Volumes && q.RewriteSecrets == other.RewriteSecrets
}

// An Answer is what a tenant last said. It is shared: copy before changing.
type Answer struct {
	ClusterUID       types.UID
	SecretsRewritten bool
	// ClaimsWithoutVolume are named as namespace/name.
	ClaimsWithoutVolume []string

	Tunnel   Tunnel
	Hosts    []string
	Bindings []oidc.Binding
	// Blocker names a webhook that would keep the cluster from waking, and the remedy.
	Blocker string
}

// A Poller repeats one question for each tenant. It is a source of events for
// its controller, which it wakes only when an answer changes.
type Poller struct {
	interval time.Duration

	mu      sync.Mutex
	running context.Context
	wake    func(client.ObjectKey)
	polls   map[client.ObjectKey]*poll
}

type poll struct {
	question Question
	answer   *Answer
	outage   tenant.Diagnosis
	stop     context.CancelFunc
}

// New returns a Poller that asks at the given interval once it has started.
func New(interval time.Duration) *Poller {
	return &Poller{interval: interval, polls: map[client.ObjectKey]*poll{}}
}

// Start is called by the controller, before its first reconcile.
func (s *Poller) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running = ctx
	s.wake = func(key client.ObjectKey) { queue.Add(reconcile.Request{NamespacedName: key}) }
	return nil
}

// Ask returns the latest answer to q, or nil while there is none. It never waits.
func (s *Poller) Ask(key client.ObjectKey, q Question) *Answer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.polls[key]; known != nil && known.question.equal(q) {
		return known.answer
	}
	s.begin(key, q, 0)
	return nil
}

// Outage says why a tenant's API has been failing for some time. It is zero otherwise.
func (s *Poller) Outage(key client.ObjectKey) tenant.Diagnosis {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.polls[key]; known != nil {
		return known.outage
	}
	return tenant.Diagnosis{}
}

// Repeat drops an answer that a write to the tenant has outdated, and asks again.
func (s *Poller) Repeat(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.polls[key]; known != nil {
		// The pause slows a fight with something in the tenant that undoes the write.
		s.begin(key, known.question, min(time.Second, s.interval))
	}
}

// Forget stops asking a tenant.
func (s *Poller) Forget(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.polls[key]; known != nil {
		known.stop()
		delete(s.polls, key)
	}
}

func (s *Poller) begin(key client.ObjectKey, q Question, delay time.Duration) {
	if known := s.polls[key]; known != nil {
		known.stop()
	}
	ctx, stop := context.WithCancel(s.running)
	s.polls[key] = &poll{question: q, stop: stop}
	go s.run(ctx, key, s.polls[key], delay)
}

func (s *Poller) run(ctx context.Context, key client.ObjectKey, current *poll, delay time.Duration) {
	asker, retry := &asker{Question: current.question}, firstRetry
	var failingSince time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
		began := time.Now()
		answer := asker.ask(ctx)
		var outage tenant.Diagnosis
		if asker.fault == nil {
			failingSince = time.Time{}
		} else if failingSince = cmp.Or(failingSince, began); time.Since(failingSince) >= outageAfter {
			outage = tenant.Diagnose(asker.fault)
		}
		if answer == nil {
			delay, retry = retry, min(2*retry, s.interval)
		} else {
			delay, retry = s.interval, firstRetry
		}
		if current.question.Cluster.ReachableSince().IsZero() {
			// Nothing was sent, so looking again soon costs nothing.
			delay, retry = 2*firstRetry, firstRetry
		}

		s.mu.Lock()
		changed := !reflect.DeepEqual(current.answer, answer) || current.outage != outage
		current.answer, current.outage = answer, outage
		s.mu.Unlock()
		if changed && ctx.Err() == nil {
			s.wake(key)
		}
	}
}
