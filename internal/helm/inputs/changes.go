package inputs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/names"
)

const (
	// OwnerLabel ties a Secret or ConfigMap to the release that it was made for.
	OwnerLabel = "skerry.dev/input-of"
	// generatedAnnotation marks a Secret that is never deleted: the data that it
	// unlocks may outlive the release.
	generatedAnnotation = "skerry.dev/generated"

	// maxPruned bounds one look for leftovers.
	maxPruned = 500
)

// An Owner is the release that inputs are for.
type Owner struct {
	Namespace, Name string
	// Keeps tells the kinds that are never deleted.
	Keeps func(kind string) bool
}

func (o Owner) label() string { return names.Derive(o.Name, o.Namespace, o.Name) }

// Changes bring a target's inputs to what is wanted.
type Changes struct {
	writes, deletes []change
	kept            []*corev1.Secret
}

type change struct {
	kind   string
	object client.Object
}

// Empty reports whether the inputs are in place.
func (c Changes) Empty() bool { return len(c.writes)+len(c.deletes)+len(c.kept) == 0 }

// Plan compares the inputs with the target. Empty inputs plan their removal.
func (in *Inputs) Plan(ctx context.Context, target client.Reader, owner Owner) (Changes, error) {
	c := Changes{kept: sorted(in.Kept)}
	for _, name := range slices.Sorted(maps.Keys(in.Namespaces)) {
		want := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: in.Namespaces[name]}}
		if err := plan(ctx, &c, target, "Namespace", want, "", func(*corev1.Namespace) {}); err != nil {
			return Changes{}, err
		}
	}
	for _, want := range sorted(in.Secrets) {
		if err := plan(ctx, &c, target, "Secret", want, owner.label(), func(live *corev1.Secret) {
			if live.Type = want.Type; live.Annotations[generatedAnnotation] == "" {
				live.Data = nil
			}
			live.Data = overlay(live.Data, want.Data)
		}); err != nil {
			return Changes{}, err
		}
	}
	for _, want := range sorted(in.ConfigMaps) {
		if err := plan(ctx, &c, target, "ConfigMap", want, owner.label(), func(live *corev1.ConfigMap) {
			live.Data, live.BinaryData = want.Data, want.BinaryData
		}); err != nil {
			return Changes{}, err
		}
	}
	if err := prune(ctx, &c, target, "Secret", in.Secrets, owner); err != nil {
		return Changes{}, err
	}
	return c, prune(ctx, &c, target, "ConfigMap", in.ConfigMaps, owner)
}

func sorted[T any](objects map[client.ObjectKey]T) []T {
	var list []T
	for _, key := range slices.SortedFunc(maps.Keys(objects), func(a, b client.ObjectKey) int { return strings.Compare(a.String(), b.String()) }) {
		list = append(list, objects[key])
	}
	return list
}

// plan adds the write, if any, that gives the live object want's metadata and
// what fill sets. With an owner, it refuses to change someone else's object.
func plan[T any, P interface {
	*T
	client.Object
}](ctx context.Context, c *Changes, target client.Reader, kind string, want P, owner string, fill func(P)) error {
	live := P(new(T))
	err := target.Get(ctx, client.ObjectKeyFromObject(want), live)
	if kerrors.IsNotFound(err) {
		fresh := want.DeepCopyObject().(P)
		if owner != "" {
			fresh.SetLabels(overlay(want.GetLabels(), map[string]string{OwnerLabel: owner}))
		}
		c.writes = append(c.writes, change{kind, fresh})
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read %s %s: %w", kind, want.GetName(), err)
	}
	next := live.DeepCopyObject().(P)
	fill(next)
	next.SetLabels(overlay(live.GetLabels(), want.GetLabels()))
	next.SetAnnotations(overlay(live.GetAnnotations(), want.GetAnnotations()))
	if equality.Semantic.DeepEqual(live, next) {
		return nil
	}
	if owner != "" && live.GetLabels()[OwnerLabel] != owner {
		return fmt.Errorf("%s %s is in the cluster already, with other content: delete it, or hand it over with the label %s=%s",
			kind, client.ObjectKeyFromObject(live), OwnerLabel, owner)
	}
	c.writes = append(c.writes, change{kind, next})
	return nil
}

func prune[T any](ctx context.Context, c *Changes, target client.Reader, kind string, wanted map[client.ObjectKey]T, owner Owner) error {
	if owner.Keeps(kind) {
		return nil
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind + "List"))
	if err := target.List(ctx, list, client.MatchingLabels{OwnerLabel: owner.label()}, client.Limit(maxPruned)); err != nil {
		return fmt.Errorf("cannot list the release's %ss: %w", kind, err)
	}
	for _, live := range list.Items {
		if _, ok := wanted[client.ObjectKeyFromObject(&live)]; !ok && live.Annotations[generatedAnnotation] == "" && live.DeletionTimestamp == nil {
			live.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
			c.deletes = append(c.deletes, change{kind, &live})
		}
	}
	return nil
}

// Apply makes the changes. It skips an object that has changed since Plan,
// so a generated value is never replaced: plan again to see what is left.
func (c Changes) Apply(ctx context.Context, host, target client.Writer) error {
	// The host comes first, so that nothing is ever locked with a value that it lacks.
	for _, secret := range c.kept {
		if err := host.Create(ctx, secret); kerrors.IsAlreadyExists(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("cannot write Secret %s on the host: %w", secret.Name, err)
		}
	}
	for _, w := range c.writes {
		var err error
		if w.object.GetResourceVersion() == "" {
			err = target.Create(ctx, w.object)
		} else {
			err = target.Update(ctx, w.object)
		}
		if err != nil && !kerrors.IsAlreadyExists(err) && !kerrors.IsConflict(err) {
			return fmt.Errorf("cannot write %s %s: %w", w.kind, w.object.GetName(), err)
		}
	}
	for _, d := range c.deletes {
		if err := target.Delete(ctx, d.object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete %s %s: %w", d.kind, d.object.GetName(), err)
		}
	}
	return nil
}
