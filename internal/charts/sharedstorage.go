package charts

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

const (
	// SharedClass is the storage class whose volumes are ReadWriteMany.
	SharedClass = "shared"
	// SharedServer is the release that serves that class, in SharedNamespace.
	SharedServer    = "nfs-server-provisioner"
	SharedNamespace = "shared-storage"

	// sharedDisk names the server's claim, and the claim's release.
	sharedDisk = "shared-storage"
)

var defaultSharedSize = resource.MustParse("50Gi")

// sharedStorage adds an NFS server with its provisioner, on a volume of the cluster's own.
func (b *Builder) sharedStorage(spec *v1alpha1.KubernetesClusterSpec) {
	switch {
	case b.Hosted:
	case spec.StorageClass == "":
		b.Refuse("addons.sharedStorage needs a volume for its files, and storageClass is empty: set storageClass, or disable the addon")
	case spec.StorageClass == SharedClass:
		b.Refuse("addons.sharedStorage adds the class %s, which is also the name of storageClass: choose another storageClass, or disable the addon", SharedClass)
	}
	want := spec.Addons.SharedStorage

	// The chart's own claim would be a StatefulSet's, whose size cannot change.
	claim := Claim(sharedDisk, corev1.ReadWriteOnce, *cmp.Or(want.Size, &defaultSharedSize))
	b.Objects(SharedNamespace, sharedDisk, claim).KeepOnRemoval = []string{claim.Kind}

	r := b.Chart(SharedNamespace, SharedServer, Settings{
		"persistence.enabled":       true,
		"persistence.existingClaim": claim.Name,
		// The disk is another device on each node, which would make clients' handles stale.
		"extraArgs.device-based-fsids": false,
		"resources":                    Requests("100m", "256Mi"),
		// Every pod with a shared volume hangs while the server is evicted.
		"priorityClass.name": "system-cluster-critical",

		"storageClass.name":                 SharedClass,
		"storageClass.allowVolumeExpansion": false,
		// Version 3 would need rpcbind and statd on each node, for locks.
		"storageClass.mountOptions": []string{"vers=4.1"},
	}, b.AfterNetwork()...)
	r.NamespaceLabels = privileged()
	r.ValuesOverride = want.ValuesOverride
	// Each volume names the Service's address, and cannot be edited.
	r.KeepOnRemoval = []string{"Service"}
}

// Claim is a claim on the default storage class.
func Claim(name string, mode corev1.PersistentVolumeAccessMode, size resource.Quantity) corev1.PersistentVolumeClaim {
	return corev1.PersistentVolumeClaim{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{mode},
			Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: size}},
		},
	}
}
