package volumes

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// LabelRetainedFrom marks a volume that outlived its cluster. It holds the control plane's name.
const LabelRetainedFrom = "skerry.dev/retained-from"

// Release deletes a volume that its cluster no longer needs, or relabels it, so
// that no later cluster of the same name takes it for its own.
func Release(ctx context.Context, host client.Client, volume client.Object, retention infra.VolumeRetention) error {
	if retention != infra.VolumeRetentionRetain {
		if err := host.Delete(ctx, volume, client.PropagationPolicy(metav1.DeletePropagationBackground)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete volume %s: %w", volume.GetName(), err)
		}
		return nil
	}
	relabel := fmt.Appendf(nil, `{"metadata":{"labels":{%q:null,%q:null,%q:%q}}}`,
		names.LabelMadeFor, LabelOperation, LabelRetainedFrom, volume.GetLabels()[names.LabelMadeFor])
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: volume.GetNamespace(), Name: volume.GetName()}}
	for _, object := range []client.Object{claim, volume} {
		if err := host.Patch(ctx, object, client.RawPatch(client.Merge.Type(), relabel)); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot label volume %s as retained: %w", volume.GetName(), err)
		}
	}
	return nil
}
