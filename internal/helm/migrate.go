package helm

import (
	"context"
	"fmt"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/helm/manifest"
)

const migrationPage = 200

// migrate readies the cluster for CRDs that drop a version. An API server refuses
// such a CRD while objects may still be stored in that version, as Flux's are from
// its betas. So each object is stored again, and the CRD is told.
func (s *session) migrate(ctx context.Context, objects []*manifest.Object) error {
	for _, o := range objects {
		if !manifest.IsCRD(o) {
			continue
		}
		live, next := &extv1.CustomResourceDefinition{}, &extv1.CustomResourceDefinition{}
		if err := s.Client.Get(ctx, client.ObjectKey{Name: o.GetName()}, live); kerrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("cannot read %s: %w", manifest.Name(o), err)
		}
		if runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, next) != nil {
			continue // The API server names what is wrong with it.
		}
		dropped := func(version string) bool {
			return !slices.ContainsFunc(next.Spec.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Name == version })
		}
		storage := slices.IndexFunc(live.Spec.Versions, func(v extv1.CustomResourceDefinitionVersion) bool { return v.Storage })
		if !slices.ContainsFunc(live.Status.StoredVersions, dropped) || storage < 0 || dropped(live.Spec.Versions[storage].Name) {
			continue
		}
		if err := s.storeAgain(ctx, live, live.Spec.Versions[storage].Name); err != nil {
			return fmt.Errorf("cannot migrate the objects of %s: %w", manifest.Name(o), err)
		}
	}
	return nil
}

func (s *session) storeAgain(ctx context.Context, crd *extv1.CustomResourceDefinition, version string) error {
	kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version, Kind: crd.Spec.Names.Kind}
	for next, more := "", true; more; more = next != "" {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := s.Client.List(ctx, page, client.Limit(migrationPage), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			// An empty patch has the API server encode an object anew.
			page.Items[i].SetGroupVersionKind(kind)
			if err := s.Client.Patch(ctx, &page.Items[i], client.RawPatch(types.MergePatchType, []byte("{}"))); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
		next = page.Continue
	}
	before := crd.DeepCopy()
	crd.Status.StoredVersions = []string{version}
	return s.Client.Status().Patch(ctx, crd, client.MergeFrom(before))
}
