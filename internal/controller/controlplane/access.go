package controlplane

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant/oidc"
)

// observeAccesses finds the ClusterAccesses that were granted. Their bindings are
// kept like those of OIDC, so one that is revoked goes even if the tenant is
// down at that moment, or a restore brings it back.
func (e *external) observeAccesses(ctx context.Context, cp scope.ControlPlane, s *snapshot) error {
	if e.scope.ClusterScoped {
		return nil
	}
	list := &v1alpha1.ClusterAccessList{}
	if err := e.kube.List(ctx, list, client.InNamespace(cp.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("cannot list the ClusterAccesses: %w", err)
	}
	s.accesses = oidc.AccessBindings(list.Items, cp.GetUID(), s.now)
	return nil
}
