// Package csi stands in for the controller of KubeVirt's CSI driver and for its
// sidecars. It makes a DataVolume for each claim of a tenant, and plugs it into
// the VM that a VolumeAttachment names. Real machines have the other half.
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

	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
)

const interval = 300 * time.Millisecond

// A Controller serves one tenant. It neither resizes nor deletes volumes.
type Controller struct {
	Host, Tenant client.Client
	// Namespace is the cluster's, on the host.
	Namespace string
	// Stalled, while true, holds up every plug and unplug, as a slow host would.
	Stalled func() bool
}

// Run works until ctx ends. It tries again whatever fails, and reports why.
func (c Controller) Run(ctx context.Context, report func(error)) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := c.pass(ctx); err != nil && ctx.Err() == nil {
			report(err)
		}
	}, interval)
}

func (c Controller) pass(ctx context.Context) error {
	var claims corev1.PersistentVolumeClaimList
	var attachments storagev1.VolumeAttachmentList
	failures := []error{c.Tenant.List(ctx, &claims), c.Tenant.List(ctx, &attachments)}
	for _, claim := range claims.Items {
		if claim.Spec.VolumeName == "" && claim.Annotations["volume.kubernetes.io/storage-provisioner"] == machine.CSIDriver {
			failures = append(failures, c.provision(ctx, &claim))
		}
	}
	for _, attachment := range attachments.Items {
		if attachment.Spec.Attacher == machine.CSIDriver {
			failures = append(failures, c.follow(ctx, &attachment))
		}
	}
	return errors.Join(failures...)
}

func (c Controller) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	class := &storagev1.StorageClass{}
	if err := c.Tenant.Get(ctx, client.ObjectKey{Name: *claim.Spec.StorageClassName}, class); err != nil {
		return err
	}
	name := "pvc-" + string(claim.UID)
	if err := c.Host.Create(ctx, &cdiv1.DataVolume{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: name},
		Spec: cdiv1.DataVolumeSpec{
			Source:  &cdiv1.DataVolumeSource{Blank: &cdiv1.DataVolumeBlankImage{}},
			Storage: &cdiv1.StorageSpec{Resources: claim.Spec.Resources, StorageClassName: new(class.Parameters["infraStorageClassName"])},
		},
	}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return client.IgnoreAlreadyExists(c.Tenant.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes, StorageClassName: class.Name,
			ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: machine.CSIDriver, VolumeHandle: name}},
		},
	}))
}
