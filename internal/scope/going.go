package scope

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Going reports whether a resource is being deleted, or is about to be with its
// namespace or its composite resource, whose children go in any order. The
// reader must not cache.
func Going(ctx context.Context, live client.Reader, o client.Object) (bool, error) {
	if meta.WasDeleted(o) {
		return true, nil
	}
	return ParentGoing(ctx, live, o)
}

// ParentGoing reports whether a resource's namespace or its composite resource is being deleted.
func ParentGoing(ctx context.Context, live client.Reader, o client.Object) (bool, error) {
	if o.GetNamespace() != "" {
		namespace := &corev1.Namespace{}
		if err := live.Get(ctx, client.ObjectKey{Name: o.GetNamespace()}, namespace); err != nil {
			return false, fmt.Errorf("cannot read the namespace: %w", err)
		}
		if meta.WasDeleted(namespace) {
			return true, nil
		}
	}
	return OwnerGoing(ctx, live, o)
}

// OwnerGoing reports whether the composite resource that controls o is being
// deleted or is gone. One of a kind that the provider may not read is not.
func OwnerGoing(ctx context.Context, live client.Reader, o client.Object) (bool, error) {
	ref := metav1.GetControllerOf(o)
	if ref == nil {
		return false, nil
	}
	owner := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: ref.APIVersion, Kind: ref.Kind}}
	err := live.Get(ctx, client.ObjectKey{Namespace: o.GetNamespace(), Name: ref.Name}, owner)
	switch {
	case apierrors.IsNotFound(err) || apimeta.IsNoMatchError(err):
		return true, nil
	case apierrors.IsForbidden(err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot read %s %s: %w", ref.Kind, ref.Name, err)
	}
	return owner.UID != ref.UID || meta.WasDeleted(owner), nil
}
