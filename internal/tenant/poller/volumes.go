package poller

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/names"
)

// maxVolumes is how many of a tenant's PersistentVolumes are checked.
const maxVolumes = 2000

// Volumes says where a tenant's DataVolumes are.
type Volumes struct {
	Host      *host.Host
	Namespace string
}

func (a *asker) claimsWithoutVolume(ctx context.Context) ([]string, error) {
	missing, err := a.boundClaims(ctx)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	onHost := &metav1.PartialObjectMetadataList{}
	onHost.SetGroupVersionKind(cdiv1.SchemeGroupVersion.WithKind("DataVolumeList"))
	if err := a.Volumes.Host.Live.List(ctx, onHost, client.InNamespace(a.Volumes.Namespace)); err != nil {
		return nil, err
	}
	for _, volume := range onHost.Items {
		delete(missing, volume.Name)
	}
	if len(missing) == 0 {
		return nil, nil
	}
	// A claim that was deleted meanwhile rightly took its volume along.
	still, err := a.boundClaims(ctx)
	maps.DeleteFunc(missing, func(volume, _ string) bool { return still[volume] == "" })
	return slices.Sorted(maps.Values(missing)), err
}

// boundClaims returns the tenant's claims, by the name of their DataVolume.
func (a *asker) boundClaims(ctx context.Context) (map[string]string, error) {
	volumes, err := a.Cluster.Clientset.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{Limit: maxVolumes})
	if err != nil {
		return nil, err
	}
	claims := map[string]string{}
	for _, v := range volumes.Items {
		if csi, claim := v.Spec.CSI, v.Spec.ClaimRef; csi != nil && csi.Driver == names.CSIDriver && claim != nil && v.Status.Phase == corev1.VolumeBound {
			claims[csi.VolumeHandle] = claim.Namespace + "/" + claim.Name
		}
	}
	return claims, nil
}
