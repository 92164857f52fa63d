// Package render does offline what a host does with a manifest: it admits it,
// runs its function, and tells what the managed resources become.
package render

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/safeyaml"
	"github.com/skerry-dev/skerry/internal/schema"
	"github.com/skerry-dev/skerry/internal/schema/admission"
)

// A Note function is told of what is passed over.
type Note func(format string, args ...any)

// Read returns the composites and claims of a file, validated and defaulted.
// Those that need a namespace and name none get this one. Skerry's other kinds
// are validated and then, like anyone else's, passed over with a note.
func Read(ctx context.Context, path string, stdin io.Reader, namespace string, note Note) ([]safeyaml.Object, error) {
	objects, err := safeyaml.ReadObjects(path, stdin)
	if err != nil {
		return nil, err
	}
	return Composites(ctx, path, objects, namespace, note)
}

// Composites is Read for the objects of a file.
func Composites(ctx context.Context, path string, objects []safeyaml.Object, namespace string, note Note) ([]safeyaml.Object, error) {
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", path)
	}
	var composites []safeyaml.Object
	var refusals []error
	positions := map[string]string{}
	for _, object := range objects {
		kind := object.GroupVersionKind().GroupKind()
		admitted, err := admit(ctx, object.Unstructured, namespace)
		_, composed := schema.Find(kind)
		switch {
		case errors.Is(err, admission.ErrOtherKind) && isMisspelt(kind):
			refusals = append(refusals, fmt.Errorf("%s: no matches for kind %q in version %q: %s", object.Position, kind.Kind, object.GetAPIVersion(), choices(kind.Group)))
		case errors.Is(err, admission.ErrOtherKind):
			note("%s: passed over %s %q, which is not one of Skerry's kinds", object.Position, kind.Kind, object.GetName())
		case err != nil:
			refusals = append(refusals, fmt.Errorf("%s: %w", object.Position, err))
		case !composed:
			note("%s: passed over %s %q, which is valid but composes nothing", object.Position, kind.Kind, object.GetName())
			if kind.Kind == infra.AddonKind {
				for _, warning := range nullWarnings(admitted) {
					note("%s: warning: %s", object.Position, warning)
				}
			}
		default:
			id := kind.String() + "/" + admitted.GetNamespace() + "/" + admitted.GetName()
			if first, ok := positions[id]; ok {
				refusals = append(refusals, fmt.Errorf("%s: %s %q would overwrite the one at %s: rename or remove one", object.Position, kind.Kind, object.GetName(), first))
			}
			positions[id] = object.Position
			composites = append(composites, safeyaml.Object{Unstructured: admitted, Position: object.Position})
		}
	}
	return composites, errors.Join(refusals...)
}

// ReadCatalog returns the one Catalog of a file, validated.
func ReadCatalog(ctx context.Context, path string, stdin io.Reader) (*unstructured.Unstructured, error) {
	objects, err := safeyaml.ReadObjects(path, stdin)
	if err != nil {
		return nil, err
	}
	return CatalogAmong(ctx, path, objects)
}

// IsCatalog reports whether an object is a Catalog.
func IsCatalog(o safeyaml.Object) bool {
	return o.GetKind() == catalogv1.Kind && o.GroupVersionKind().Group == catalogv1.GroupVersion.Group
}

// CatalogAmong is ReadCatalog for the objects of a file.
func CatalogAmong(ctx context.Context, path string, objects []safeyaml.Object) (*unstructured.Unstructured, error) {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o safeyaml.Object) bool { return !IsCatalog(o) })
	if len(objects) != 1 {
		return nil, fmt.Errorf("%s must hold one Catalog of %s, and holds %d", path, catalogv1.GroupVersion, len(objects))
	}
	admitted, err := admit(ctx, objects[0].Unstructured, "")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", objects[0].Position, err)
	}
	return admitted, nil
}

func admit(ctx context.Context, object *unstructured.Unstructured, namespace string) (*unstructured.Unstructured, error) {
	kind, err := admission.For(object.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	// A namespace of the wrong type is left for admission to refuse.
	if own, _, err := unstructured.NestedString(object.Object, "metadata", "namespace"); kind.Namespaced && err == nil {
		object.SetNamespace(cmp.Or(own, namespace))
	}
	return kind.Admit(ctx, object, nil)
}

// isMisspelt is true of an unknown kind in a group that is Skerry's alone, and
// of one that is Skerry's but for its case or punctuation.
func isMisspelt(kind kschema.GroupKind) bool {
	letters := strings.TrimFunc(kind.Kind, func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.HasSuffix("."+kind.Group, "."+schema.Group) ||
		slices.ContainsFunc(kindsOf(kind.Group), func(known string) bool { return strings.EqualFold(known, letters) })
}

// kindsOf lists the kinds that Skerry defines in a group.
func kindsOf(group string) []string {
	var kinds []string
	for _, v := range schema.Variants {
		if v.Group != group {
			continue
		}
		kinds = append(kinds, v.Kind)
		if v.Claim != nil {
			kinds = append(kinds, v.Claim.Kind)
		}
	}
	return kinds
}

func choices(group string) string {
	if kinds := kindsOf(group); len(kinds) > 0 {
		return "choose one of " + strings.Join(kinds, ", ")
	}
	return "check both against the API reference"
}
