package volumes

import (
	"context"
	"fmt"

	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// Load makes a DataVolume from a backup in the cluster's namespace, under a new
// name. Nothing uses it, and Clean removes it, until HandOver.
func (o Operation) Load(ctx context.Context, volume v1alpha1.BackedUpVolume, repository, tag, class string) (waits string, err error) {
	storage := &cdiv1.StorageSpec{StorageClassName: &class, Resources: sized(volume)}
	blank := cdiv1.DataVolumeSpec{Storage: storage, Source: &cdiv1.DataVolumeSource{Blank: &cdiv1.DataVolumeBlankImage{}}}
	if waits, err := o.ensureVolume(ctx, o.Workspace, volume.Name, blank); waits != "" || err != nil {
		return waits, err
	}
	if waits, err := o.runRestic(ctx, volume.Name, repository, tag, loadScript); waits != "" || err != nil {
		return waits, err
	}
	loaded := &cdiv1.DataVolumeSourcePVC{Namespace: o.Workspace, Name: o.NameOf(volume.Name)}
	return o.ensureVolume(ctx, o.Namespace, volume.Name, cdiv1.DataVolumeSpec{Storage: storage, Source: &cdiv1.DataVolumeSource{PVC: loaded}})
}

// HandOver makes a loaded volume one of a control plane's own.
func (o Operation) HandOver(ctx context.Context, volume, controlPlane string) error {
	stamp := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, names.LabelMadeFor, controlPlane)
	if err := o.Host.Patch(ctx, &cdiv1.DataVolume{ObjectMeta: o.meta(o.Namespace, o.NameOf(volume))}, client.RawPatch(client.Merge.Type(), stamp)); err != nil {
		return fmt.Errorf("cannot hand volume %s over: %w", volume, err)
	}
	return nil
}
