package setup

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
)

// A statusKeepingFinalizer adds the finalizer to a copy, because the API
// server's response would overwrite the status that Observe has just set.
type statusKeepingFinalizer struct{ resource.Finalizer }

func (f statusKeepingFinalizer) AddFinalizer(ctx context.Context, object resource.Object) error {
	if meta.FinalizerExists(object, managed.FinalizerName) {
		return nil
	}
	stored := object.DeepCopyObject().(resource.Object)
	if err := f.Finalizer.AddFinalizer(ctx, stored); err != nil {
		return err
	}
	object.SetFinalizers(stored.GetFinalizers())
	object.SetResourceVersion(stored.GetResourceVersion())
	return nil
}
