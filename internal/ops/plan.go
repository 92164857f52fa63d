package ops

import (
	"context"
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Plan only reads. The object may refer to others of its file.
func (c *Connection) Plan(ctx context.Context, object *unstructured.Unstructured, file []safeyaml.Object) (plan.Plan, error) {
	present, err := c.readPresent(ctx, object)
	if err != nil {
		return plan.Plan{}, err
	}
	composed, err := render.Compose(ctx, object, present)
	if err != nil {
		return plan.Plan{}, err
	}
	in := plan.Input{Stored: present.Children, Composed: composed.Resources, Now: time.Now()}
	// A new cluster has no VMs to read, and its team may have no way to the host that it would get.
	host, err := c.On(ctx, placedOn(present.Children))
	if err != nil {
		return plan.Plan{}, err
	}
	if err := host.readWorkers(ctx, Written{Unstructured: object}.Owner().Namespace, &in); err != nil {
		return plan.Plan{}, err
	}
	made, err := plan.Make(in)
	// The cluster itself is asked only if some of its nodes would go.
	if err == nil && made.Drains() {
		var unknown error
		if in.Work, unknown = c.runningWork(ctx, Written{Unstructured: object}.Owner()); unknown == nil {
			made, err = plan.Make(in)
		} else {
			made.Warnings = append(made.Warnings, "cannot tell which jobs run on the nodes that go: "+unknown.Error())
		}
	}
	made.Kind, made.Namespace, made.Name = object.GetKind(), object.GetNamespace(), object.GetName()
	made.Host = placedOn(composed.Resources)
	made.Warnings = slices.Concat(composed.Warnings, made.Warnings, c.checkReferences(ctx, object, composed.Resources, file))
	return made, err
}

// readPresent reads what the object's function would be given.
func (c *Connection) readPresent(ctx context.Context, object *unstructured.Unstructured) (present render.Host, err error) {
	present.Require = func(selector *fnv1.ResourceSelector) ([]*unstructured.Unstructured, error) {
		return c.require(ctx, selector)
	}
	site := &unstructured.Unstructured{}
	site.SetGroupVersionKind(catalogv1.GroupVersion.WithKind(catalogv1.Kind))
	site.SetName(catalogv1.Name)
	if present.Catalog, err = c.stored(ctx, site); err != nil {
		return present, err
	}
	if present.Composite, err = c.stored(ctx, object); err != nil || present.Composite == nil {
		return present, err
	}
	present.Children, err = c.Children(ctx, present.Composite)
	return present, err
}

// stored returns the host's object of the same kind and name, or nil.
func (c *Connection) stored(ctx context.Context, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	found := &unstructured.Unstructured{}
	found.SetGroupVersionKind(like.GroupVersionKind())
	if err := c.Get(ctx, client.ObjectKeyFromObject(like), found); err != nil {
		if err = client.IgnoreNotFound(err); err != nil {
			err = fmt.Errorf("cannot read %s %q from the host: %w", like.GetKind(), like.GetName(), err)
		}
		return nil, err
	}
	return found, nil
}

// Children lists the managed resources of a stored composite or claim.
func (c *Connection) Children(ctx context.Context, parent *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	claimed, _, _ := unstructured.NestedString(parent.Object, "spec", "resourceRef", "name")
	var children []*unstructured.Unstructured
	for _, kind := range scope.Namespaced.GVKs() {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		if err := c.List(ctx, list, client.InNamespace(Written{Unstructured: parent}.Owner().Namespace)); err != nil {
			return nil, fmt.Errorf("cannot list %ss: %w", kind.Kind, err)
		}
		for i := range list.Items {
			child := &list.Items[i]
			if owner := metav1.GetControllerOf(child); owner != nil && child.GetDeletionTimestamp() == nil && (owner.UID == parent.GetUID() || owner.Name == claimed) {
				children = append(children, child)
			}
		}
	}
	return children, nil
}

func (c *Connection) readWorkers(ctx context.Context, namespace string, in *plan.Input) (err error) {
	if in.Catalog, err = catalog.Load(ctx, c); err != nil {
		return err
	}
	// A team cannot see the host's nodes, and then gets no warning about them.
	if in.Room, err = kubevirt.ReadRoom(ctx, c, namespace); err != nil && !kerrors.IsForbidden(err) {
		return err
	}
	if in.Room.Neighbours, err = kubevirt.ReadNeighbours(ctx, c, namespace); err != nil {
		return err
	}
	in.Fleets, in.FreeGPUs = map[string]kubevirt.Fleet{}, map[string]int64{}
	// The namespace's other clusters know what is free of the models that this one has yet to use.
	devices := &infra.GPUDeviceList{}
	if err := c.List(ctx, devices, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("cannot list GPUDevices: %w", err)
	}
	for _, device := range devices.Items {
		if device.GetCondition(xpv2.TypeReady).Reason != "" {
			in.FreeGPUs[device.Parameters().Model] = device.Observation().Free
		}
	}
	if inventory, err := gpu.ReadInventory(ctx, c); err == nil {
		for model := range in.Catalog.GPUs {
			if counted, _ := inventory.Count(model); counted.Total > 0 {
				in.FreeGPUs[model] = counted.Free
			}
		}
	}
	for _, child := range in.Stored {
		if child.GetKind() != infra.NodePoolKind {
			continue
		}
		if in.Fleets[child.GetName()], err = kubevirt.ReadMachines(ctx, c, namespace, names.OnHost(child)); err != nil {
			return err
		}
	}
	return nil
}
