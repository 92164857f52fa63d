// Package staging reads a fleet's managed resources into the snapshot that the
// waves planner takes. The provider and the commands share it.
package staging

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// A Cluster is the managed resources of one composed cluster, those of its ML stacks included.
type Cluster struct {
	ControlPlane scope.ControlPlane
	Pools        []scope.NodePool
	Addons       []scope.Addon
}

// Read lists the clusters, by namespace and name. They may share memory with a cache.
func Read(ctx context.Context, reader client.Reader, where ...client.ListOption) ([]*Cluster, error) {
	where = append(where, client.UnsafeDisableDeepCopy)
	controlPlanes, controlPlanesErr := scope.Namespaced.ControlPlanes.List(ctx, reader, where...)
	pools, poolsErr := scope.Namespaced.NodePools.List(ctx, reader, where...)
	addons, addonsErr := scope.Namespaced.Addons.List(ctx, reader, where...)
	// An admin's ML stack may be in a team's cluster. Its kind may be inactive, or hidden from a team.
	admins, adminsErr := scope.Cluster.Addons.List(ctx, reader, client.UnsafeDisableDeepCopy)
	if meta.IsNoMatchError(adminsErr) || apierrors.IsForbidden(adminsErr) {
		adminsErr = nil
	}
	if err := errors.Join(controlPlanesErr, poolsErr, addonsErr, adminsErr); err != nil {
		return nil, err
	}

	var all []*Cluster
	byKey := map[client.ObjectKey]*Cluster{}
	for _, cp := range controlPlanes {
		if _, staged := cp.GetAnnotations()[names.AnnotationComposed]; staged && cp.GetDeletionTimestamp() == nil {
			all = append(all, &Cluster{ControlPlane: cp})
			byKey[client.ObjectKeyFromObject(cp)] = all[len(all)-1]
		}
	}
	for _, pool := range pools {
		if c := byKey[scope.ControlPlaneKey(pool)]; c != nil && composed(pool) {
			c.Pools = append(c.Pools, pool)
		}
	}
	for _, addon := range append(addons, admins...) {
		if c := byKey[scope.ControlPlaneKey(addon)]; c != nil && composed(addon) {
			c.Addons = append(c.Addons, addon)
		}
	}
	for _, c := range all {
		slices.SortFunc(c.Pools, byName)
		slices.SortFunc(c.Addons, byName)
	}
	slices.SortFunc(all, func(a, b *Cluster) int {
		return cmp.Or(strings.Compare(a.Name(), b.Name()), byName(a.ControlPlane, b.ControlPlane))
	})
	return all, nil
}

// composed is false for a team's own Addon, whose metadata could claim anything.
func composed(o client.Object) bool {
	return metav1.GetControllerOfNoCopy(o) != nil && o.GetDeletionTimestamp() == nil && !strings.HasPrefix(o.GetName(), names.TeamPrefix)
}

func byName[T client.Object](a, b T) int { return strings.Compare(a.GetName(), b.GetName()) }

// Name is the cluster's, as namespace/name.
func (c *Cluster) Name() string {
	return c.ControlPlane.GetNamespace() + "/" + c.ControlPlane.GetLabels()[names.LabelCluster]
}
