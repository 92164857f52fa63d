package ops

import (
	"context"
	"fmt"
	"strings"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/schema"
)

// A Written object is a composite or a claim, as its team wrote it.
type Written struct {
	*unstructured.Unstructured

	// Source is its Go schema, such as schema.SourceCluster.
	Source string
}

// Owner gives the names of the object's managed resources.
func (w Written) Owner() names.Owner {
	namespace := w.GetNamespace()
	if namespace == "" {
		namespace, _, _ = unstructured.NestedString(w.Object, "spec", "targetNamespace")
	}
	return names.Owner{Kind: w.GroupVersionKind().GroupKind().String(), Namespace: namespace, Name: w.GetName()}
}

// FindCluster returns the cluster, of any variant, that NAME or KIND/NAME means.
func (c *Connection) FindCluster(ctx context.Context, reference string) (Written, error) {
	return c.Find(ctx, reference, schema.Over(schema.SourceCluster))
}

// Find prefers a cluster to an ML stack of the same name, and what is in the
// namespace to what is cluster-scoped. Any other tie needs the kind.
func (c *Connection) Find(ctx context.Context, reference string, variants []schema.Variant) (Written, error) {
	wantKind, name, hasKind := strings.Cut(reference, "/")
	if !hasKind {
		wantKind, name = "", reference
	}

	var best []Written
	var denied error
	bestRank := -1
	for _, k := range kindsOf(variants, wantKind) {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(k.GroupVersionKind)
		err := c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, object)
		switch {
		case kerrors.IsNotFound(err) || meta.IsNoMatchError(err):
		case kerrors.IsForbidden(err):
			if k.namespaced && denied == nil {
				denied = err
			}
		case err != nil:
			return Written{}, fmt.Errorf("cannot read %s from the host: %w", reference, err)
		case k.rank() > bestRank:
			best, bestRank = []Written{{object, k.source}}, k.rank()
		case k.rank() == bestRank:
			best = append(best, Written{object, k.source})
		}
	}

	switch {
	case len(best) == 1:
		return best[0], nil
	case len(best) > 1:
		var choices []string
		for _, w := range best {
			choices = append(choices, strings.ToLower(w.Owner().Kind)+"/"+name)
		}
		return Written{}, fmt.Errorf("several kinds have a %q: name one of %s", name, strings.Join(choices, ", "))
	case denied != nil:
		return Written{}, denied
	}
	return Written{}, NotFoundError{fmt.Errorf("found no %q in namespace %s: check the name, or set --namespace", reference, c.Namespace)}
}

// A NotFoundError means that no kind has an object of that name.
type NotFoundError struct{ error }

type kind struct {
	kschema.GroupVersionKind

	source     string
	namespaced bool
}

func (k kind) rank() int {
	rank := 0
	if k.namespaced {
		rank += 2
	}
	if k.source == schema.SourceCluster {
		rank++
	}
	return rank
}

// kindsOf lists the composites and claims that answer to want, in any of the
// forms that kubectl takes. Without want it lists all.
func kindsOf(variants []schema.Variant, want string) []kind {
	var kinds []kind
	add := func(v schema.Variant, n schema.Names, namespaced bool) {
		for _, form := range append([]string{n.Kind, n.Plural}, n.Short...) {
			if want == "" || strings.EqualFold(want, form) || strings.EqualFold(want, form+"."+v.Group) {
				kinds = append(kinds, kind{v.GroupVersionKind().GroupVersion().WithKind(n.Kind), v.Source, namespaced})
				return
			}
		}
	}
	for _, v := range variants {
		add(v, v.Names, v.Namespaced())
		if v.Claim != nil {
			add(v, *v.Claim, true)
		}
	}
	return kinds
}

// Reference names the cluster in a backup, a restore or a ClusterAccess.
func (w Written) Reference() v1alpha1.ClusterReference {
	return v1alpha1.ClusterReference{Name: w.GetName(), Kind: w.GetKind()}
}
