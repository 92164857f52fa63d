// Package volumes copies a cluster's volumes to and from the backup store. CDI
// brings a copy of each into the provider's namespace, where restic runs as a
// Job. The store's credentials therefore never enter a team's namespace.
package volumes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

const (
	// LabelOperation holds the UID of the backup or restore that an object was made for.
	LabelOperation = "skerry.dev/operation"
	// bindNow has CDI fill a volume whose class would wait for a first pod.
	bindNow = "cdi.kubevirt.io/storage.bind.immediate.requested"
)

// ErrFailed marks an error that another try will not change.
var ErrFailed = errors.New("cannot copy a volume")

// An Operation is one backup's or restore's work on volumes. Its methods take
// the next step that is due, and say what they wait for, or "" when they are done.
type Operation struct {
	// Host must not cache.
	Host client.Client
	UID  types.UID
	// Namespace is the cluster's, and Workspace the provider's.
	Namespace, Workspace string

	Image, SnapshotClass string
	// Env holds restic's credentials and password.
	Env map[string]string
}

// Of lists the DataVolumes that the CSI driver has made for a control plane.
func Of(ctx context.Context, host client.Reader, namespace, controlPlane string) ([]cdiv1.DataVolume, error) {
	list := &cdiv1.DataVolumeList{}
	if err := host.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels{names.LabelMadeFor: controlPlane}); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("cannot list the cluster's volumes: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(v cdiv1.DataVolume) bool { return v.DeletionTimestamp != nil }), nil
}

// Describe lists a control plane's volumes. One that is still being provisioned holds no data.
func Describe(ctx context.Context, host client.Reader, namespace, controlPlane string) (described []v1alpha1.BackedUpVolume, err error) {
	all, err := Of(ctx, host, namespace, controlPlane)
	for _, volume := range all {
		// Only the claim knows of a resize.
		claim := &corev1.PersistentVolumeClaim{}
		if err := host.Get(ctx, client.ObjectKeyFromObject(&volume), claim); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("cannot read the claim of volume %s: %w", volume.Name, err)
		} else if err == nil && (claim.Status.Phase == corev1.ClaimBound || volume.Status.Phase == cdiv1.Succeeded) {
			size := max(claim.Spec.Resources.Requests.Storage().Value(), claim.Status.Capacity.Storage().Value())
			described = append(described, v1alpha1.BackedUpVolume{Name: volume.Name, Bytes: size})
		}
	}
	return described, err
}

// NameOf is the name of what the operation makes for a volume. The CSI driver
// serves only DataVolumes whose name starts with pvc.
func (o Operation) NameOf(volume string) string { return names.Derive("pvc", string(o.UID), volume) }

func (o Operation) meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{LabelOperation: string(o.UID)}}
}

// ensure reads an object, or creates it.
func (o Operation) ensure(ctx context.Context, object client.Object) error {
	err := o.Host.Get(ctx, client.ObjectKeyFromObject(object), object)
	if apierrors.IsNotFound(err) {
		err = o.Host.Create(ctx, object)
	}
	return err
}

func (o Operation) ensureVolume(ctx context.Context, namespace, of string, spec cdiv1.DataVolumeSpec) (waits string, err error) {
	volume := &cdiv1.DataVolume{ObjectMeta: o.meta(namespace, o.NameOf(of)), Spec: spec}
	volume.Annotations = map[string]string{bindNow: "true"}
	if err := o.ensure(ctx, volume); err != nil {
		return "", fmt.Errorf("cannot create a DataVolume for %s: %w", of, err)
	}
	if volume.Status.Phase != cdiv1.Succeeded {
		return fmt.Sprintf("CDI is filling the DataVolume %s/%s", namespace, volume.Name), nil
	}
	return "", nil
}

func sized(volume v1alpha1.BackedUpVolume) corev1.VolumeResourceRequirements {
	return corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(volume.Bytes, resource.BinarySI)}}
}

// Clean removes all that the operation made, but for volumes that a cluster has taken over.
func (o Operation) Clean(ctx context.Context) error {
	var failures []error
	for _, in := range []struct {
		namespace string
		list      client.ObjectList
	}{
		{o.Workspace, &batchv1.JobList{}}, {o.Workspace, &corev1.SecretList{}}, {o.Workspace, &cdiv1.DataVolumeList{}},
		{o.Namespace, &cdiv1.DataVolumeList{}}, {o.Namespace, snapshotList()},
	} {
		if err := o.Host.List(ctx, in.list, client.InNamespace(in.namespace), client.MatchingLabels{LabelOperation: string(o.UID)}); !meta.IsNoMatchError(err) {
			failures = append(failures, err)
		}
		items, err := meta.ExtractList(in.list)
		failures = append(failures, err)
		for _, item := range items {
			if object := item.(client.Object); object.GetLabels()[names.LabelMadeFor] == "" {
				failures = append(failures, client.IgnoreNotFound(o.Host.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))))
			}
		}
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("cannot remove the copies of the volumes: %w", err)
	}
	return nil
}
