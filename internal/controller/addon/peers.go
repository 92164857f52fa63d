package addon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/scope"
)

// addonsOn returns the Addons of both scopes that have a target. They are the
// cache's own: do not change them.
func (c *Controller) addonsOn(ctx context.Context, target address) ([]scope.Addon, error) {
	var all []scope.Addon
	for _, s := range []scope.Scope{scope.Namespaced, scope.Cluster} {
		options := []client.ListOption{client.UnsafeDisableDeepCopy}
		if !s.ClusterScoped {
			if target.key.Namespace == "" {
				continue
			}
			options = append(options, client.InNamespace(target.key.Namespace))
		}
		// Asked of the CRD, since the other scope's controller may start later.
		err := c.kube.Get(ctx, client.ObjectKey{Name: "addons." + s.Addons.GVK.Group}, &apiextensionsv1.CustomResourceDefinition{}, client.UnsafeDisableDeepCopy)
		if kerrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether %s Addons are served: %w", s.Name, err)
		}
		listed, err := s.Addons.List(ctx, c.kube, options...)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.DeleteFunc(listed, func(a scope.Addon) bool { return addressOf(a) != target })...)
	}
	return all, nil
}

// peersOf returns the other Addons on an Addon's target.
func (c *Controller) peersOf(ctx context.Context, a scope.Addon) ([]scope.Addon, error) {
	all, err := c.addonsOn(ctx, addressOf(a))
	return slices.DeleteFunc(all, func(peer scope.Addon) bool { return peer.GetUID() == a.GetUID() }), err
}

// sharers returns the peers that have a say in an Addon's release.
func (c *Controller) sharers(ctx context.Context, a scope.Addon, peers []scope.Addon) ([]scope.Addon, error) {
	var found []scope.Addon
	for _, peer := range peers {
		if !sameRelease(a, peer) || meta.WasDeleted(peer) || !mayWrite(peer) {
			continue
		}
		holds, err := c.holdsClaim(ctx, peer)
		if err != nil {
			return nil, err
		}
		if holds {
			found = append(found, peer)
		}
	}
	slices.SortFunc(found, byRank)
	return found, nil
}

// mayWrite is also true of a paused Addon, or pausing one would drop its values from a shared release.
func mayWrite(a scope.Addon) bool {
	policies := setup.Policies(a)
	return policies.ShouldCreate() || policies.ShouldUpdate() || policies.IsPaused()
}

// byRank puts first the Addon that wins: the highest priority, then the oldest.
func byRank(a, b scope.Addon) int {
	return cmp.Or(
		cmp.Compare(b.Parameters().Priority, a.Parameters().Priority),
		a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time),
		cmp.Compare(a.GetUID(), b.GetUID()),
	)
}

func sameRelease(a, b scope.Addon) bool {
	p, q := a.Parameters(), b.Parameters()
	return p.Namespace == q.Namespace && p.ReleaseName == q.ReleaseName
}

// named reports whether an entry of dependsOn means an Addon's release.
func named(entry string, a scope.Addon) bool {
	p := a.Parameters()
	if namespace, name, qualified := strings.Cut(entry, "/"); qualified {
		return namespace == p.Namespace && name == p.ReleaseName
	}
	return entry == p.ReleaseName
}

func dependsOn(a, on scope.Addon) bool {
	return !sameRelease(a, on) && slices.ContainsFunc(a.Parameters().DependsOn, func(entry string) bool { return named(entry, on) })
}

// isReady is true only of the current spec.
func isReady(a scope.Addon) bool {
	ready := a.GetCondition(xpv2.TypeReady)
	return ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == a.GetGeneration() && !meta.WasDeleted(a)
}

// unmetDependency says which dependencies an Addon waits for, or "". missing
// is true if one of them has no Addon at all.
func unmetDependency(a scope.Addon, peers []scope.Addon) (unmet string, missing bool) {
	for _, entry := range a.Parameters().DependsOn {
		providers := slices.DeleteFunc(slices.Clone(peers), func(peer scope.Addon) bool {
			return !named(entry, peer) || sameRelease(a, peer) || peer.Observation().State == infra.AddonConflict
		})
		if len(providers) == 0 {
			return fmt.Sprintf("waiting for %s, which no other Addon on this cluster installs", entry), true
		}
		if !slices.ContainsFunc(providers, isReady) {
			unmet = awaitingDependencies(a)
		}
	}
	return unmet, false
}

// awaitingDependencies names them all, so that it stays true until the last is ready.
func awaitingDependencies(a scope.Addon) string {
	return "waiting for " + strings.Join(a.Parameters().DependsOn, " and ")
}

// siblingsToCome is true while Crossplane may still be creating the rest of an
// Addon's composite, which it does in no order. What is missing then is no fault.
func (c *Controller) siblingsToCome(a scope.Addon) bool {
	const composing = 10 * time.Second
	left := composing - c.Clock.Since(a.GetCreationTimestamp().Time)
	if left <= 0 || metav1.GetControllerOf(a) == nil {
		return false
	}
	c.requeue.After(client.ObjectKeyFromObject(a), left)
	return true
}
