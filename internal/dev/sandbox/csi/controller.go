// Package csi stands in for the controller of KubeVirt's CSI driver and for its
// sidecars. It makes a DataVolume for each claim of a tenant, and plugs it into
// the VM that a VolumeAttachment names. Real machines have the node plugin.
package csi

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
)

const (
	// interval is how often a controller looks through its cache of the tenant.
	interval              = 300 * time.Millisecond
	annotationProvisioner = "pv.kubernetes.io/provisioned-by"
)

// A controller serves one tenant. It does not resize volumes.
type controller struct {
	host, tenant client.Client
	// namespace is the cluster's, on the host.
	namespace string
	// labels mark the cluster's DataVolumes.
	labels map[string]string
	// stalled, while true, holds up every attach and detach.
	stalled func() bool
}

// run reconciles until ctx ends. It retries whatever fails, and logs each new error.
func (c controller) run(ctx context.Context) {
	var last string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.reconcile(ctx); err != nil && ctx.Err() == nil && err.Error() != last {
			last = err.Error()
			log.FromContext(ctx).Info("Retrying", "error", last)
		}
	}, interval)
}

func (c controller) reconcile(ctx context.Context) error {
	var claims corev1.PersistentVolumeClaimList
	var volumes corev1.PersistentVolumeList
	var attachments storagev1.VolumeAttachmentList
	for _, list := range []client.ObjectList{&claims, &volumes, &attachments} {
		if err := c.tenant.List(ctx, list); err != nil {
			return err
		}
	}
	var failures []error
	for _, claim := range claims.Items {
		if claim.Spec.VolumeName == "" && claim.Annotations["volume.kubernetes.io/storage-provisioner"] == machine.CSIDriver {
			failures = append(failures, c.provision(ctx, &claim))
		}
	}
	attached := map[string]bool{}
	for _, attachment := range attachments.Items {
		if attachment.Spec.Attacher == machine.CSIDriver {
			attached[*attachment.Spec.Source.PersistentVolumeName] = true
			failures = append(failures, c.reconcileAttachment(ctx, &attachment))
		}
	}
	for _, volume := range volumes.Items {
		if volume.Annotations[annotationProvisioner] == machine.CSIDriver && !attached[volume.Name] &&
			volume.Status.Phase == corev1.VolumeReleased && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
			failures = append(failures, c.reclaim(ctx, &volume))
		}
	}
	return errors.Join(failures...)
}

// reclaim deletes a volume whose claim is gone, and the DataVolume behind it.
func (c controller) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	disk := &cdiv1.DataVolume{ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: volume.Spec.CSI.VolumeHandle}}
	if err := c.host.Delete(ctx, disk); client.IgnoreNotFound(err) != nil {
		return err
	}
	return client.IgnoreNotFound(c.tenant.Delete(ctx, volume))
}

func (c controller) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class := &storagev1.StorageClass{}
	if err := c.tenant.Get(ctx, client.ObjectKey{Name: *claim.Spec.StorageClassName}, class); err != nil {
		return err
	}
	name := "pvc-" + string(claim.UID)
	if err := c.host.Create(ctx, &cdiv1.DataVolume{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: name, Labels: c.labels},
		Spec: cdiv1.DataVolumeSpec{
			Source:  &cdiv1.DataVolumeSource{Blank: &cdiv1.DataVolumeBlankImage{}},
			Storage: &cdiv1.StorageSpec{Resources: claim.Spec.Resources, StorageClassName: new(class.Parameters["infraStorageClassName"])},
		},
	}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return client.IgnoreAlreadyExists(c.tenant.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{annotationProvisioner: machine.CSIDriver}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			ClaimRef:                      &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
				Driver: machine.CSIDriver, VolumeHandle: name, FSType: class.Parameters["csi.storage.k8s.io/fstype"],
			}},
		},
	}))
}
