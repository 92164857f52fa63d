package volumes

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// SnapshotKind is the CSI snapshotter's kind.
var SnapshotKind = schema.GroupVersionKind{Group: "snapshot.storage.k8s.io", Version: "v1", Kind: "VolumeSnapshot"}

// snapshotRetries is how long the snapshotter may go on reporting an error.
const snapshotRetries = 5 * time.Minute

func snapshotList() client.ObjectList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(SnapshotKind.GroupVersion().WithKind(SnapshotKind.Kind + "List"))
	return list
}

// Snapshot takes a snapshot of a volume.
func (o Operation) Snapshot(ctx context.Context, volume string, now time.Time) (waits string, err error) {
	spec := map[string]any{"source": map[string]any{"persistentVolumeClaimName": volume}}
	if o.SnapshotClass != "" {
		spec["volumeSnapshotClassName"] = o.SnapshotClass
	}
	snapshot, m := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}, o.meta(o.Namespace, o.NameOf(volume))
	snapshot.SetGroupVersionKind(SnapshotKind)
	snapshot.SetNamespace(m.Namespace)
	snapshot.SetName(m.Name)
	snapshot.SetLabels(m.Labels)
	if err := o.ensure(ctx, snapshot); meta.IsNoMatchError(err) {
		return "", fmt.Errorf("%w: the host has no VolumeSnapshots: an admin must install the CSI snapshotter, or set volumes to false", ErrFailed)
	} else if err != nil {
		return "", fmt.Errorf("cannot take a snapshot of volume %s: %w", volume, err)
	}

	ready, _, _ := unstructured.NestedBool(snapshot.Object, "status", "readyToUse")
	switch problem, _, _ := unstructured.NestedString(snapshot.Object, "status", "error", "message"); {
	case ready:
		return "", nil
	case problem != "" && now.Sub(snapshot.GetCreationTimestamp().Time) > snapshotRetries:
		return "", fmt.Errorf("%w: the snapshot of %s fails: %s", ErrFailed, volume, problem)
	}
	return "the host is taking a snapshot of volume " + volume, nil
}

// Save uploads a volume's snapshot under a tag, and reads it back. It then drops
// the repository's snapshots that have none of the tags in keep, unless that is nil.
func (o Operation) Save(ctx context.Context, volume v1alpha1.BackedUpVolume, repository, tag string, keep []string) (waits string, err error) {
	name, copied := o.NameOf(volume.Name), &cdiv1.DataVolume{}
	// The volume itself may be gone once the copy exists.
	if o.Host.Get(ctx, client.ObjectKey{Namespace: o.Workspace, Name: name}, copied) != nil {
		source := &corev1.PersistentVolumeClaim{}
		if err := o.Host.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: volume.Name}, source); err != nil {
			return "", fmt.Errorf("cannot read the claim of volume %s: %w", volume.Name, err)
		}
		copied.Spec = cdiv1.DataVolumeSpec{
			Source: &cdiv1.DataVolumeSource{Snapshot: &cdiv1.DataVolumeSourceSnapshot{Namespace: o.Namespace, Name: name}},
			PVC: &corev1.PersistentVolumeClaimSpec{
				AccessModes: source.Spec.AccessModes, VolumeMode: source.Spec.VolumeMode, StorageClassName: source.Spec.StorageClassName, Resources: sized(volume),
			},
		}
	}
	if waits, err := o.ensureVolume(ctx, o.Workspace, volume.Name, copied.Spec); waits != "" || err != nil {
		return waits, err
	}
	var args []string
	for _, kept := range keep {
		args = append(args, "--keep-tag="+kept)
	}
	return o.runRestic(ctx, volume.Name, repository, tag, saveScript, args...)
}
