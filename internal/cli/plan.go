package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/cli/plan"
	"github.com/skerry-dev/skerry/internal/cli/render"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

type planCommand struct {
	hostFlags

	File   string `arg:"" help:"The manifests, or - for standard input."`
	Output string `short:"o" enum:"text,json" default:"text" help:"text, or json: a list with one plan for each manifest."`
}

func (c *planCommand) Run(ctx context.Context, streams *Streams) error {
	host, err := c.connect()
	if err != nil {
		return err
	}
	objects, refusals := render.Read(ctx, c.File, streams.In, host.namespace, streams.Notef)
	plans := []plan.Plan{}
	for _, object := range objects {
		made, err := host.plan(ctx, object.Unstructured)
		if err != nil {
			refusals = errors.Join(refusals, fmt.Errorf("%s: %w", object.Position, err))
		}
		plans = append(plans, made)
	}
	if refusals != nil {
		return refusals
	}

	if c.Output == "json" {
		encoder := json.NewEncoder(streams.Out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(plans)
	}
	for i, made := range plans {
		lines := made.Lines()
		if i > 0 {
			lines = append([]string{""}, lines...)
		}
		for _, line := range lines {
			if _, err := fmt.Fprintln(streams.Out, printable(line)); err != nil {
				return err
			}
		}
	}
	return nil
}

// plan only reads.
func (c *connection) plan(ctx context.Context, object *unstructured.Unstructured) (plan.Plan, error) {
	present, err := c.readPresent(ctx, object)
	if err != nil {
		return plan.Plan{}, err
	}
	composed, err := render.Compose(ctx, object, present)
	if err != nil {
		return plan.Plan{}, err
	}
	in := plan.Input{Stored: present.Children, Composed: composed.Resources, Now: time.Now()}
	if err := c.readWorkers(ctx, written{Unstructured: object}.owner().Namespace, &in); err != nil {
		return plan.Plan{}, err
	}
	made, err := plan.Make(in)
	// The cluster itself is asked only if some of its nodes would go.
	if err == nil && made.Drains() {
		var unknown error
		if in.Work, unknown = c.runningWork(ctx, written{Unstructured: object}.owner()); unknown == nil {
			made, err = plan.Make(in)
		} else {
			made.Warnings = append(made.Warnings, "cannot tell which jobs run on the nodes that go: "+unknown.Error())
		}
	}
	made.Kind, made.Namespace, made.Name = object.GetKind(), object.GetNamespace(), object.GetName()
	made.Warnings = append(composed.Warnings, made.Warnings...)
	return made, err
}

// readPresent reads what the object's function would be given.
func (c *connection) readPresent(ctx context.Context, object *unstructured.Unstructured) (present render.Host, err error) {
	site := &unstructured.Unstructured{}
	site.SetGroupVersionKind(catalogv1.GroupVersion.WithKind(catalogv1.Kind))
	site.SetName(catalogv1.Name)
	if present.Catalog, err = c.stored(ctx, site); err != nil {
		return present, err
	}
	if present.Composite, err = c.stored(ctx, object); err != nil || present.Composite == nil {
		return present, err
	}
	present.Children, err = c.children(ctx, present.Composite)
	return present, err
}

// stored returns the host's object of the same kind and name, or nil.
func (c *connection) stored(ctx context.Context, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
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

// children lists the managed resources of a stored composite or claim.
func (c *connection) children(ctx context.Context, parent *unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	claimed, _, _ := unstructured.NestedString(parent.Object, "spec", "resourceRef", "name")
	var children []*unstructured.Unstructured
	for _, kind := range scope.Namespaced.GVKs() {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		if err := c.List(ctx, list, client.InNamespace(written{Unstructured: parent}.owner().Namespace)); err != nil {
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

func (c *connection) readWorkers(ctx context.Context, namespace string, in *plan.Input) (err error) {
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
	for _, child := range in.Stored {
		if free, counted, _ := unstructured.NestedInt64(child.Object, "status", "atProvider", "free"); counted && child.GetKind() == infra.GPUDeviceKind {
			model, _, _ := unstructured.NestedString(child.Object, "spec", "forProvider", "model")
			in.FreeGPUs[model] = free
		}
		if child.GetKind() != infra.NodePoolKind {
			continue
		}
		if in.Fleets[child.GetName()], err = kubevirt.ReadMachines(ctx, c, namespace, names.OnHost(child)); err != nil {
			return err
		}
	}
	return nil
}
