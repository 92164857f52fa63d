package ops

import (
	"context"
	"errors"
	"fmt"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// ErrEditedMeanwhile means that the stored object is no longer a change's Base.
var ErrEditedMeanwhile = errors.New("someone else has edited it meanwhile")

// A Change takes a cluster or an ML stack from one manifest to the next. A new one has no Base.
type Change struct{ Base, Next *unstructured.Unstructured }

// Stored returns the object that a change edits, or nil for one that creates it.
func (c *Connection) Stored(ctx context.Context, change Change) (*unstructured.Unstructured, error) {
	base, next := change.Base, change.Next
	if base != nil && (base.GroupVersionKind() != next.GroupVersionKind() || client.ObjectKeyFromObject(base) != client.ObjectKeyFromObject(next)) {
		return nil, fmt.Errorf("metadata.name: an edit cannot change the kind, the namespace or the name: keep %s %s", base.GetKind(), base.GetName())
	}
	stored, err := c.stored(ctx, next)
	switch {
	case err != nil:
		return nil, err
	case base == nil && stored != nil:
		return nil, fmt.Errorf("metadata.name: %s exists: choose another name", next.GetName())
	case base != nil && stored == nil:
		return nil, fmt.Errorf("%s has been deleted meanwhile: copy the manifest, and create it anew", next.GetName())
	}
	return stored, nil
}

// Check refuses what the schema or the function would. It asks less of the host than Preview does.
func (c *Connection) Check(ctx context.Context, change Change) error {
	admitted, err := c.admit(ctx, change)
	if err != nil {
		return err
	}
	present, err := c.readPresent(ctx, admitted)
	if err == nil {
		_, err = render.Compose(ctx, admitted, present)
	}
	return err
}

// Preview plans a change, and has the host try it without storing it.
func (c *Connection) Preview(ctx context.Context, change Change) (plan.Plan, error) {
	admitted, err := c.admit(ctx, change)
	if err == nil {
		err = c.write(ctx, client.NewDryRunClient(c), change)
	}
	if err != nil {
		return plan.Plan{}, err
	}
	return c.Plan(ctx, admitted, nil)
}

// Commit stores a change.
func (c *Connection) Commit(ctx context.Context, change Change) error {
	if _, err := c.admit(ctx, change); err != nil {
		return err
	}
	return c.write(ctx, c, change)
}

func (c *Connection) admit(ctx context.Context, change Change) (*unstructured.Unstructured, error) {
	const position = "manifest"
	objects, err := render.Composites(ctx, position, []safeyaml.Object{{Unstructured: change.Next, Position: position}}, c.Namespace, func(string, ...any) {})
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), position+": "))
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("a %s is neither a cluster nor an ML stack: apply it with kubectl", change.Next.GetKind())
	}
	_, err = c.Stored(ctx, change)
	return objects[0].Unstructured, err
}

// write compares manifests, since the resource version also changes with the status.
func (c *Connection) write(ctx context.Context, writer client.Client, change Change) error {
	writer = client.WithFieldOwner(writer, "skerry")
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := c.Stored(ctx, change)
		if err != nil {
			return err
		}
		next := change.Next.DeepCopy()
		if stored == nil {
			return writer.Create(ctx, next)
		}
		was := Written{Unstructured: stored}
		if theirs, err := client.MergeFrom(change.Base).Data(was.Manifest()); err != nil {
			return err
		} else if string(theirs) != "{}" {
			return ErrEditedMeanwhile
		}
		edited := stored.DeepCopy()
		edited.Object["spec"] = next.Object["spec"]
		edited.SetLabels(next.GetLabels())
		edited.SetAnnotations(next.GetAnnotations())
		for _, path := range was.machinery() {
			value, had, _ := unstructured.NestedFieldNoCopy(stored.Object, path...)
			if _, set, _ := unstructured.NestedFieldNoCopy(edited.Object, path...); had && !set {
				if err := unstructured.SetNestedField(edited.Object, value, path...); err != nil {
					return err
				}
			}
		}
		return writer.Update(ctx, edited) // A merge patch would drop the nulls in a chart's values.
	})
}

// Onto makes the same edits to another manifest.
func (change Change) Onto(base *unstructured.Unstructured) (Change, error) {
	edits, editsErr := client.MergeFrom(change.Base).Data(change.Next)
	before, beforeErr := base.MarshalJSON()
	if err := errors.Join(editsErr, beforeErr); err != nil {
		return change, err
	}
	after, err := jsonpatch.MergePatch(before, edits)
	if err != nil {
		return change, err
	}
	next := &unstructured.Unstructured{}
	return Change{base, next}, next.UnmarshalJSON(after)
}
