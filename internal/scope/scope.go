// Package scope lets one controller serve both the namespaced and the
// cluster-scoped form of a managed resource.
package scope

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// Managed is a managed resource of either scope.
type Managed[Parameters, Observation any] interface {
	resource.Managed
	Parameters() *Parameters
	Observation() *Observation
	HostNamespace() string
}

// The managed resources, in either scope.
type (
	ControlPlane = Managed[infra.ControlPlaneParameters, infra.ControlPlaneObservation]
	NodePool     = Managed[infra.NodePoolParameters, infra.NodePoolObservation]
	GPUDevice    = Managed[infra.GPUDeviceParameters, infra.GPUDeviceObservation]
	Addon        = Managed[infra.AddonParameters, infra.AddonObservation]
)

// A Kind is one kind of managed resource in one scope.
type Kind[T resource.Managed] struct {
	GVK    schema.GroupVersionKind
	object T
	list   resource.ManagedList
}

// New returns an empty resource.
func (k Kind[T]) New() T { return k.object.DeepCopyObject().(T) }

// NewList returns an empty list.
func (k Kind[T]) NewList() resource.ManagedList {
	return k.list.DeepCopyObject().(resource.ManagedList)
}

// Get reads one resource.
func (k Kind[T]) Get(ctx context.Context, reader client.Reader, key client.ObjectKey) (T, error) {
	object := k.New()
	return object, reader.Get(ctx, key, object)
}

// List reads many resources.
func (k Kind[T]) List(ctx context.Context, reader client.Reader, options ...client.ListOption) ([]T, error) {
	list := k.NewList()
	if err := reader.List(ctx, list, options...); err != nil {
		return nil, fmt.Errorf("cannot list %ss: %w", k.GVK.Kind, err)
	}
	var items []T
	for _, item := range list.GetItems() {
		items = append(items, item.(T))
	}
	return items, nil
}

// A Scope is the kinds of one API group.
type Scope struct {
	// Name tells the two scopes' controllers apart.
	Name          string
	ClusterScoped bool

	ControlPlanes Kind[ControlPlane]
	NodePools     Kind[NodePool]
	GPUDevices    Kind[GPUDevice]
	Addons        Kind[Addon]
}

// GVKs lists the scope's managed kinds.
func (s Scope) GVKs() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{s.ControlPlanes.GVK, s.NodePools.GVK, s.GPUDevices.GVK, s.Addons.GVK}
}

// Namespaced is the scope that the functions compose in.
var Namespaced = Scope{
	Name:          "namespaced",
	ControlPlanes: Kind[ControlPlane]{infra.GroupVersion.WithKind(infra.ControlPlaneKind), &infra.ControlPlane{}, &infra.ControlPlaneList{}},
	NodePools:     Kind[NodePool]{infra.GroupVersion.WithKind(infra.NodePoolKind), &infra.NodePool{}, &infra.NodePoolList{}},
	GPUDevices:    Kind[GPUDevice]{infra.GroupVersion.WithKind(infra.GPUDeviceKind), &infra.GPUDevice{}, &infra.GPUDeviceList{}},
	Addons:        Kind[Addon]{infra.GroupVersion.WithKind(infra.AddonKind), &infra.Addon{}, &infra.AddonList{}},
}

// Cluster is the scope of admins' own resources.
var Cluster = Scope{
	Name:          "cluster",
	ClusterScoped: true,
	ControlPlanes: Kind[ControlPlane]{clusterinfra.GroupVersion.WithKind(infra.ControlPlaneKind), &clusterinfra.ControlPlane{}, &clusterinfra.ControlPlaneList{}},
	NodePools:     Kind[NodePool]{clusterinfra.GroupVersion.WithKind(infra.NodePoolKind), &clusterinfra.NodePool{}, &clusterinfra.NodePoolList{}},
	GPUDevices:    Kind[GPUDevice]{clusterinfra.GroupVersion.WithKind(infra.GPUDeviceKind), &clusterinfra.GPUDevice{}, &clusterinfra.GPUDeviceList{}},
	Addons:        Kind[Addon]{clusterinfra.GroupVersion.WithKind(infra.AddonKind), &clusterinfra.Addon{}, &clusterinfra.AddonList{}},
}
