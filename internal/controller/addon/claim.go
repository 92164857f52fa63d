package addon

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/scope"
)

// claimOf returns an Addon's entry in the claims. They hold one set of
// keys for each owner, so the owner repeats the key. Hosts store both: never
// reword them.
func claimOf(a scope.Addon) (owner, key string) {
	claim := a.Parameters().Claim
	key = claim.Name + " of " + addressOf(a).String()
	return claim.Holder + " as " + key, key
}

func claimsAs(a scope.Addon, owner string) bool {
	if a.Parameters().Claim == nil {
		return false
	}
	own, _ := claimOf(a)
	return own == owner
}

// claim takes an Addon's claim, or says who has it.
func (c *Controller) claim(ctx context.Context, a scope.Addon, peers []scope.Addon) (conflict string, err error) {
	if a.Parameters().Claim == nil || !mayWrite(a) {
		return "", nil
	}
	owner, key := claimOf(a)
	verdict, err := claims.Targets.Claim(ctx, c.kube, owner, key)
	if err != nil || len(verdict.Conflicts) == 0 {
		return "", err
	}
	rival := verdict.Conflicts[0].Owner
	if slices.ContainsFunc(peers, func(peer scope.Addon) bool { return claimsAs(peer, rival) }) {
		return fmt.Sprintf("this cluster has its %s already, %s: delete one of the two",
			a.Parameters().Claim.Name, strings.TrimSuffix(rival, " as "+key)), nil
	}
	// The rival's Addons went without letting go: orphaned, or edited.
	if err := claims.Targets.Release(ctx, c.kube, rival); err != nil {
		return "", err
	}
	return c.claim(ctx, a, peers)
}

// holdsClaim is true also of an Addon that needs none.
func (c *Controller) holdsClaim(ctx context.Context, a scope.Addon) (bool, error) {
	if a.Parameters().Claim == nil {
		return true, nil
	}
	owner, key := claimOf(a)
	verdict, err := claims.Targets.Check(ctx, c.kube, owner, key)
	return verdict.Recorded && len(verdict.Conflicts) == 0, err
}

// unclaim ends a claim once all of its holder's Addons are being deleted.
func (c *Controller) unclaim(ctx context.Context, a scope.Addon, peers []scope.Addon) error {
	if a.Parameters().Claim == nil {
		return nil
	}
	owner, _ := claimOf(a)
	if slices.ContainsFunc(peers, func(peer scope.Addon) bool { return claimsAs(peer, owner) && !meta.WasDeleted(peer) }) {
		return nil
	}
	return claims.Targets.Release(ctx, c.kube, owner)
}
