package addon

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/helm"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// external serves one reconcile of one Addon.
type external struct {
	*Controller
	// next is what Observe found to be due.
	next *operation
	// stuck is why a deletion is not getting on.
	stuck error
}

func idOf(a scope.Addon) releaseID {
	return releaseID{addressOf(a), a.Parameters().Namespace, a.Parameters().ReleaseName}
}

// waker returns an Addon's key, and a function that has it reconciled.
func (c *Controller) waker(a scope.Addon) (client.ObjectKey, func()) {
	key := client.ObjectKeyFromObject(a)
	return key, func() { c.requeue.Now(key) }
}

func (e *external) Observe(ctx context.Context, a scope.Addon) (managed.ExternalObservation, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*tenant.RequestTimeout)
	defer cancel()

	if meta.WasDeleted(a) {
		gone, err := e.observeRemoval(ctx, a)
		return managed.ExternalObservation{ResourceExists: !gone}, err
	}
	absent, err := e.observe(ctx, a)
	if stop, ok := errors.AsType[*obstacle](err); ok {
		e.report(a, verdict{state: stop.state, message: stop.message, poll: stop.poll}, nil)
		err = nil
	}
	return setup.Observation(a, !absent, e.next == nil), err
}

// observe sets an Addon's status, and reports whether its release has yet to be installed.
func (e *external) observe(ctx context.Context, a scope.Addon) (absent bool, err error) {
	site, siteErr := catalog.Load(ctx, e.kube)
	peers, peersErr := e.peersOf(ctx, a)
	if err := errors.Join(siteErr, peersErr); err != nil {
		return false, err
	}
	if conflict, err := e.claim(ctx, a, peers); err != nil {
		return false, err
	} else if conflict != "" {
		return false, &obstacle{state: infra.AddonConflict, message: conflict}
	}
	sharers, err := e.sharers(ctx, a, peers)
	if err != nil {
		return false, err
	}
	// Most of a new cluster's Addons wait their turn, which takes no look at the
	// target, and one report however the target fares.
	if a.Observation().Revision == 0 && !isReady(a) {
		if unmet, missing := unmetDependency(a, peers); missing && e.siblingsToCome(a) {
			return true, waiting("%s", awaitingDependencies(a))
		} else if unmet != "" {
			return true, waiting("%s", unmet)
		}
	}
	t, err := e.connect(ctx, a, site)
	if err != nil {
		return false, err
	}
	w, err := e.desiredReleaseOf(ctx, a, sharers, t, site)
	if err != nil {
		return false, err
	}

	id, goal := idOf(a), w.goal()
	key, wake := e.waker(a)
	s := snapshot{now: e.Clock.Now(), nodes: t.nodes, wasReady: isReady(a), progress: e.ops.follow(id, key, wake)}
	if s.progress.goal != goal {
		// Supplies are quick, and change the goal themselves as they store passwords.
		if s.progress.running != supply && mayWrite(a) {
			e.ops.interrupt(id, goal)
		}
		s.progress = progress{running: s.progress.running}
	}
	var changes inputs.Changes
	if s.progress.running == none {
		if changes, err = s.inspect(ctx, t, w); err != nil {
			return false, failedWith(blame(err), w)
		}
		s.blocker = blocker(peers, t.version, w.members...)
		s.wasReady = s.wasReady && s.release.Revision == int(a.Observation().Revision)
	}

	v := decide(s)
	if v.atRest {
		e.ops.forget(id)
		record(a, w, s.release)
	}
	absent = s.release.State == helm.Absent
	if v.action != none && !mayApply(a, absent) {
		v = verdict{state: infra.AddonWaiting, message: "the release differs from the spec, and managementPolicies forbid the change"}
	}
	if v.action != none {
		e.next = &operation{action: v.action, goal: goal, run: w.perform(v.action, e.kube, t, changes)}
	}
	if v.retryIn > 0 {
		e.requeue.After(key, v.retryIn)
	}
	v.message = w.inputs.Hidden.Redact(v.message)
	e.report(a, v, t.nodes)
	return absent, nil
}

func mayApply(a scope.Addon, absent bool) bool {
	if absent {
		return setup.Policies(a).ShouldCreate()
	}
	return setup.Policies(a).ShouldUpdate()
}

func failedWith(o *obstacle, w *desiredRelease) *obstacle {
	o.message = w.inputs.Hidden.Redact(o.message)
	return o
}

// inspect fills in what the target holds.
func (s *snapshot) inspect(ctx context.Context, t *target, w *desiredRelease) (changes inputs.Changes, err error) {
	if w.lead == nil {
		s.release.State = helm.InSync
		s.leftover, err = t.Exists(ctx, w.release)
	} else {
		s.release, err = t.Inspect(ctx, w.release)
	}
	if err != nil {
		return changes, err
	}
	if s.release.State == helm.Foreign {
		return changes, helm.Refusal(w.release)
	}
	changes, err = w.inputs.Plan(ctx, t.Client, ownerOf(w.release))
	s.supplied = changes.Empty()
	return changes, err
}

// goal sums up a desired release. It leaves the release out while a password has yet to be
// stored, since that differs each time.
func (w *desiredRelease) goal() string {
	sum := sha256.New()
	for _, member := range w.members {
		_, _ = fmt.Fprintln(sum, member.GetUID(), member.GetGeneration())
	}
	if !w.inputs.Unsettled {
		_, _ = fmt.Fprintln(sum, w.release.Digest(), w.access)
	}
	return string(sum.Sum(nil))
}

func (w *desiredRelease) perform(a action, host client.Writer, t *target, changes inputs.Changes) func(context.Context) error {
	return func(ctx context.Context) error {
		switch a {
		case supply:
			return changes.Apply(ctx, host, t.Client)
		case uninstall:
			return t.Uninstall(ctx, w.release, !t.nodes.none())
		default:
			return t.Converge(ctx, w.release)
		}
	}
}

// start begins the operation that Observe found to be due, if any.
func (e *external) start(a scope.Addon) {
	if e.next != nil {
		key, wake := e.waker(a)
		e.ops.begin(idOf(a), *e.next, key, wake)
	}
}

func (e *external) Create(_ context.Context, a scope.Addon) (managed.ExternalCreation, error) {
	e.start(a)
	return managed.ExternalCreation{}, nil
}

func (e *external) Update(_ context.Context, a scope.Addon) (managed.ExternalUpdate, error) {
	e.start(a)
	return managed.ExternalUpdate{}, nil
}

func (e *external) Delete(_ context.Context, a scope.Addon) (managed.ExternalDelete, error) {
	e.start(a)
	return managed.ExternalDelete{}, e.stuck
}

func (*external) Disconnect(context.Context) error { return nil }
