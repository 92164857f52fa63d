package kubevirt

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// volumeController stands in for CDI. It gives each DataVolume the claim that
// goes when it does. No storage is behind that claim.
type volumeController struct{ api }

func (r volumeController) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("kubevirt-datavolume").For(&cdiv1.DataVolume{}).WithOptions(controllerOptions()).Complete(r)
}

func (r volumeController) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	volume := &cdiv1.DataVolume{}
	if err := r.cache.Get(ctx, req.NamespacedName, volume); err != nil || volume.DeletionTimestamp != nil || volume.Status.Phase == cdiv1.Succeeded {
		return ctrl.Result{}, client.IgnoreNotFound(err)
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
	if err := r.client.Create(ctx, claim); client.IgnoreAlreadyExists(err) != nil {
		return outcome(0, err)
	}
	volume.Status = cdiv1.DataVolumeStatus{Phase: cdiv1.Succeeded, ClaimName: claim.Name}
	return outcome(0, r.client.Status().Update(ctx, volume))
}
