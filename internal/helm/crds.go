package helm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

// establish applies the CRDs that Helm would not, and waits until their kinds are
// served. Helm never upgrades the bundled ones, and cannot install a rendered one
// together with an object of its kind.
func (s *session) establish(ctx context.Context, rendered, bundled []*manifest.Object) error {
	var crds []*manifest.Object
	for _, o := range bundled {
		crds = append(crds, o.DeepCopy())
	}
	for _, o := range rendered {
		if manifest.IsHook(o) || !definesAny(o, rendered) {
			continue
		}
		live, err := s.read(ctx, part{Object: o}.reference(), "")
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", manifest.Name(o), err)
		}
		if live != nil && !manifest.Owned(live.GetAnnotations(), s.want.Namespace, s.want.Name) {
			return fmt.Errorf("%s exists and is not part of this release", manifest.Name(o))
		}
		crds = append(crds, s.owned(o))
	}
	for _, crd := range crds {
		if err := s.apply(ctx, crd, client.ForceOwnership); err != nil {
			return fmt.Errorf("cannot apply %s: %w", manifest.Name(crd), err)
		}
	}
	return s.awaitKinds(ctx, crds)
}

// definesAny reports whether o is the CRD of one of the objects.
func definesAny(o *manifest.Object, objects []*manifest.Object) bool {
	kinds := definedKinds([]*manifest.Object{o})
	return len(kinds) > 0 && slices.ContainsFunc(objects, func(other *manifest.Object) bool {
		return kinds[other.GroupVersionKind().GroupKind()] != nil
	})
}

// awaitKinds waits for discovery, which lists a kind only once its CRD is
// established, and leaves Helm's view of the cluster's kinds up to date.
func (s *session) awaitKinds(ctx context.Context, crds []*manifest.Object) error {
	for kind, versions := range definedKinds(crds) {
		err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
			for _, version := range versions {
				if _, err := s.getter.mapper.RESTMapping(kind, version); err != nil {
					s.getter.mapper.Reset()
					return false, nil //nolint:nilerr // Not served yet.
				}
			}
			return true, nil
		})
		if err != nil {
			return fmt.Errorf("the CRD of %s is not established: %w", kind, err)
		}
	}
	return nil
}

// definedKinds returns the kinds that the CRDs among objects define, each with
// its served versions.
func definedKinds(objects []*manifest.Object) map[schema.GroupKind][]string {
	kinds := map[schema.GroupKind][]string{}
	for _, o := range objects {
		if !manifest.IsCRD(o) {
			continue
		}
		var kind schema.GroupKind
		kind.Group, _, _ = unstructured.NestedString(o.Object, "spec", "group")
		kind.Kind, _, _ = unstructured.NestedString(o.Object, "spec", "names", "kind")
		field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
		versions, _ := field.([]any)
		for _, item := range versions {
			version, _ := item.(map[string]any)
			if name, ok := version["name"].(string); ok && version["served"] == true {
				kinds[kind] = append(kinds[kind], name)
			}
		}
	}
	return kinds
}
