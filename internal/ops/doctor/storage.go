package doctor

import (
	"context"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

const defaultStorageClass = "replicated"

// localProvisioners make volumes that only one node can use.
var localProvisioners = []string{
	"kubernetes.io/no-provisioner", "kubevirt.io.hostpath-provisioner", "local.csi.openebs.io", "openebs.io/local",
	"rancher.io/local-path", "topolvm.io", "zfs.csi.openebs.io",
}

func checkCDI(ctx context.Context, e *exam) (string, error) {
	err := e.List(ctx, &cdiv1.DataVolumeList{}, client.Limit(1))
	if absent(err) {
		e.note(Warning, "CDI is not installed, so tenants get no persistent volumes", "install KubeVirt's Containerized Data Importer")
		return "", nil
	}
	return "DataVolumes are served", err
}

func checkStorage(ctx context.Context, e *exam) (string, error) {
	var controlPlanes infra.ControlPlaneList
	if err := e.List(ctx, &controlPlanes); err != nil && !absent(err) {
		return "", err
	}
	wanted := []string{defaultStorageClass}
	for _, cp := range controlPlanes.Items {
		if class := cp.Spec.ForProvider.StorageClass; class != "" && !slices.Contains(wanted, class) {
			wanted = append(wanted, class)
		}
	}
	for _, class := range wanted {
		if err := checkStorageClass(ctx, e, class); err != nil {
			return "", err
		}
	}
	return "the default class, and every class that a cluster names, serves VMs on any node", nil
}

func checkStorageClass(ctx context.Context, e *exam, name string) error {
	class := &storagev1.StorageClass{}
	if err := e.Get(ctx, client.ObjectKey{Name: name}, class); absent(err) {
		e.note(Warning, "there is no StorageClass "+name+", so clusters that use it get no volumes", "create it, or have teams set spec.storageClass")
		return nil
	} else if err != nil {
		return err
	}
	if slices.Contains(localProvisioners, class.Provisioner) || class.Parameters["linstor.csi.linbit.com/allowRemoteVolumeAccess"] == "false" {
		e.note(Warning, "the StorageClass "+name+" is local to a node, so a volume cannot follow its pod to a VM on another host", "use a class that every host can attach")
	}
	// The CSI driver's DataVolumes name no access mode, so CDI takes it from here.
	profile := &unstructured.Unstructured{}
	profile.SetAPIVersion("cdi.kubevirt.io/v1beta1")
	profile.SetKind("StorageProfile")
	if err := e.Get(ctx, client.ObjectKey{Name: name}, profile); err != nil && !absent(err) {
		return err
	}
	if sets, _, _ := unstructured.NestedSlice(profile.Object, "status", "claimPropertySets"); len(sets) == 0 {
		e.note(Warning, "CDI knows no access mode for the StorageClass "+name+", so its volumes stay Pending", "set spec.claimPropertySets in the StorageProfile "+name)
	}
	return nil
}
