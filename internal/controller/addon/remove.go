package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/inputs"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	// removal is the goal of an uninstall.
	removal = "removal"
	// hookAttempts is how often delete hooks may fail before they are left out.
	hookAttempts = 2
)

// observeRemoval reports whether a deleted Addon may go.
func (e *external) observeRemoval(ctx context.Context, a scope.Addon) (gone bool, err error) {
	peers, err := e.peersOf(ctx, a)
	if err != nil {
		return false, err
	}
	gone, err = e.released(ctx, a, peers)
	if stop, ok := errors.AsType[*obstacle](err); ok {
		gone, e.stuck, err = stop.noTarget, errors.New(clip(stop.message)), nil
	}
	if err != nil || !gone {
		a.Observation().State = infra.AddonRemoving
		return false, err
	}
	e.ops.forget(idOf(a))
	return true, e.unclaim(ctx, a, peers)
}

// released reports whether nothing is left for an Addon to uninstall.
func (e *external) released(ctx context.Context, a scope.Addon, peers []scope.Addon) (bool, error) {
	if sharers, err := e.sharers(ctx, a, peers); err != nil || len(sharers) > 0 {
		return true, err
	}
	id := idOf(a)
	key, wake := e.waker(a)
	last := e.ops.follow(id, key, wake)
	if going, err := e.clusterGoing(ctx, a); err != nil {
		return false, err
	} else if going {
		// An uninstall would delete volumes that are meant to outlive the cluster.
		e.ops.abandon(id)
		return true, nil
	}
	if last.running != none {
		e.ops.interrupt(id, removal)
		return false, nil
	}
	if last.goal != removal {
		last = progress{}
	}

	site, err := catalog.Load(ctx, e.kube)
	if err != nil {
		return false, err
	}
	t, err := e.connect(ctx, a, site)
	if err != nil {
		return false, err
	}
	release := releaseOf(a)
	exists, existsErr := t.Exists(ctx, release)
	leftovers, planErr := inputs.New().Plan(ctx, t.Client, ownerOf(release))
	if err := errors.Join(existsErr, planErr); err != nil {
		return false, blame(err)
	}
	if !exists && leftovers.Empty() {
		return true, nil
	}

	// An operator must outlive the objects that it has to finalize. The wait ends,
	// since Addons can depend on each other in a circle.
	patient := e.Clock.Since(a.GetDeletionTimestamp().Time) < 2*release.Timeout
	if patient && slices.ContainsFunc(peers, func(peer scope.Addon) bool { return meta.WasDeleted(peer) && dependsOn(peer, a) }) {
		return false, nil
	}
	if last.err != nil {
		e.stuck = errors.New(clip(last.err.Error()))
	}
	if !e.Clock.Now().Before(last.retryAt) {
		hooks := !t.nodes.none() && last.failures < hookAttempts
		e.next = &operation{action: uninstall, goal: removal, run: func(ctx context.Context) error {
			if err := t.Uninstall(ctx, release, hooks); err != nil {
				return err
			}
			return leftovers.Apply(ctx, e.kube, t.Client)
		}}
	}
	return false, nil
}

// clusterGoing reports whether an Addon's target is being deleted, or is gone.
func (e *external) clusterGoing(ctx context.Context, a scope.Addon) (bool, error) {
	switch addressOf(a).kind {
	case toControlPlane:
		controlPlane, err := e.controlPlaneOf(ctx, a)
		if kerrors.IsNotFound(err) {
			return true, nil
		}
		if err != nil {
			return false, fmt.Errorf("cannot read the ControlPlane: %w", err)
		}
		return scope.Going(ctx, e.live, controlPlane)
	case toKubeconfig:
		// A cluster on another cloud has no ControlPlane, and composes its Addons itself.
		if owner := metav1.GetControllerOf(a); owner != nil && strings.Contains(owner.Kind, "Kubernetes") {
			return scope.OwnerGoing(ctx, e.live, a)
		}
	}
	return false, nil
}
