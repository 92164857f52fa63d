package storage

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// dataVolumes gives each DataVolume its folder, and the claim that goes when it does.
type dataVolumes struct {
	client.Client
	Folders
}

func (r dataVolumes) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	volume := &cdiv1.DataVolume{}
	if err := r.Get(ctx, req.NamespacedName, volume); apierrors.IsNotFound(err) {
		return ctrl.Result{}, os.RemoveAll(r.volume(req.Namespace, req.Name))
	} else if err != nil || volume.DeletionTimestamp != nil || volume.Status.Phase == cdiv1.Succeeded {
		return ctrl.Result{}, err
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{
		Namespace: volume.Namespace, Name: volume.Name, Labels: volume.Labels,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(volume, cdiv1.SchemeGroupVersion.WithKind("DataVolume"))},
	}}
	switch storage := volume.Spec.Storage; {
	case volume.Spec.PVC != nil:
		claim.Spec = *volume.Spec.PVC
	case storage != nil:
		claim.Spec = corev1.PersistentVolumeClaimSpec{AccessModes: storage.AccessModes, Resources: storage.Resources, StorageClassName: storage.StorageClassName, VolumeMode: storage.VolumeMode}
	default:
		return ctrl.Result{}, nil
	}
	if len(claim.Spec.AccessModes) == 0 {
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	}
	if err := r.fill(ctx, volume); err != nil {
		return ctrl.Result{}, err
	}
	if err := r.Create(ctx, claim); client.IgnoreAlreadyExists(err) != nil {
		return ctrl.Result{}, err
	}
	volume.Status = cdiv1.DataVolumeStatus{Phase: cdiv1.Succeeded, ClaimName: claim.Name}
	return ctrl.Result{}, r.Status().Update(ctx, volume)
}

func (r dataVolumes) fill(ctx context.Context, volume *cdiv1.DataVolume) error {
	folder := r.volume(volume.Namespace, volume.Name)
	switch source := volume.Spec.Source; {
	case source != nil && source.PVC != nil:
		return copyFolder(ctx, r.volume(source.PVC.Namespace, source.PVC.Name), folder)
	case source != nil && source.Snapshot != nil:
		return copyFolder(ctx, r.snapshot(source.Snapshot.Namespace, source.Snapshot.Name), folder)
	}
	// CDI's blank volume is not empty either.
	return errors.Join(os.MkdirAll(folder, 0o755), os.WriteFile(filepath.Join(folder, "disk.img"), nil, 0o644))
}
