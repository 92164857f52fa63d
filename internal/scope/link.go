package scope

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reference"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// LinkOf returns a resource's tie to its ControlPlane, or nil for a kind that has none.
func LinkOf(managed resource.Managed) *infra.ControlPlaneLink {
	switch m := managed.(type) {
	case NodePool:
		return m.Parameters().Link()
	case Addon:
		return m.Parameters().Link()
	}
	return nil
}

// ControlPlaneOf reads the ControlPlane that a NodePool or Addon is tied to.
// The error is NotFound when it has none, or none any more.
func (s Scope) ControlPlaneOf(ctx context.Context, reader client.Reader, managed resource.Managed) (ControlPlane, error) {
	name := LinkOf(managed).ControlPlane
	if name == "" {
		return nil, apierrors.NewNotFound(schema.GroupResource{Group: s.ControlPlanes.GVK.Group, Resource: "controlplanes"}, name)
	}
	return s.ControlPlanes.Get(ctx, reader, ControlPlaneKey(managed))
}

// ControlPlaneKey names the ControlPlane that a NodePool or Addon is tied to.
// Only a cluster-scoped Addon can reach into a namespace.
func ControlPlaneKey(managed resource.Managed) client.ObjectKey {
	key := client.ObjectKey{Namespace: managed.GetNamespace(), Name: LinkOf(managed).ControlPlane}
	if addon, ok := managed.(Addon); ok && key.Namespace == "" {
		key.Namespace = addon.Parameters().ControlPlaneNamespace
	}
	return key
}

// ResolveLink fills in the ControlPlane's name from a reference or selector,
// and stores it.
func (s Scope) ResolveLink(ctx context.Context, kube client.Client, managed resource.Managed) error {
	link := LinkOf(managed)
	if link == nil {
		return nil
	}
	namespace := ControlPlaneKey(managed).Namespace
	if namespace != "" {
		s = Namespaced
	}
	resolved, err := reference.NewAPIResolver(kube, managed).Resolve(ctx, reference.ResolutionRequest{
		CurrentValue: link.ControlPlane,
		Reference:    link.ControlPlaneRef,
		Selector:     link.ControlPlaneSelector,
		Namespace:    namespace,
		To:           reference.To{Managed: s.ControlPlanes.New(), List: s.ControlPlanes.NewList()},
		Extract:      resource.Managed.GetName,
	})
	if err != nil {
		return fmt.Errorf("cannot find the ControlPlane that controlPlaneRef or controlPlaneSelector names: %w", err)
	}
	if link.ControlPlane == resolved.ResolvedValue && equality.Semantic.DeepEqual(link.ControlPlaneRef, resolved.ResolvedReference) {
		return nil
	}
	before := managed.DeepCopyObject().(client.Object)
	link.ControlPlane, link.ControlPlaneRef = resolved.ResolvedValue, resolved.ResolvedReference
	if err := kube.Patch(ctx, managed, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("cannot store the ControlPlane's name: %w", err)
	}
	return nil
}
