package cloudprovider

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalog "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

// LabelNamespace, on a cluster-scoped object, names the namespace of the helper that it is for.
const LabelNamespace = "skerry.dev/namespace"

const csiSocket = "/csi/csi.sock"

// Storage returns the CSI controller, which turns the tenant's claims into
// DataVolumes of one host class and plugs them into its VMs. The driver refuses
// any volume that lacks the helper's stamp, and so any other tenant's.
func (h Helper) Storage(class string, images catalog.Images) []client.Object {
	socket := corev1.VolumeMount{Name: "socket", MountPath: "/csi"}
	driver := container("driver", images.CSIDriver, socket,
		"--endpoint=unix://"+csiSocket,
		"--infra-cluster-namespace="+h.Meta.Namespace,
		"--infra-cluster-labels="+labels.Set(h.Stamp).String(),
		"--tenant-cluster-kubeconfig="+tenantKubeconfig,
		"--run-node-service=false",
	)
	driver.Env = []corev1.EnvVar{{Name: "INFRA_STORAGE_CLASS_ENFORCEMENT", Value: fmt.Sprintf("allowList: [%q]", class)}}

	sidecar := func(name, image string, args ...string) corev1.Container {
		// The driver waits up to two minutes for the host.
		return container(name, image, socket, append(args, "--csi-address="+csiSocket, "--kubeconfig="+tenantKubeconfig, "--timeout=3m")...)
	}
	objects := h.objects(
		[]rbacv1.PolicyRule{
			allow("cdi.kubevirt.io", "datavolumes", "get", "create", "delete"),
			allow("kubevirt.io", "virtualmachines", "get", "list"),
			allow("kubevirt.io", "virtualmachineinstances", "get", "list"),
			allow("subresources.kubevirt.io", "virtualmachines/addvolume", "update"),
			allow("subresources.kubevirt.io", "virtualmachines/removevolume", "update"),
			allow("subresources.kubevirt.io", "virtualmachineinstances/removevolume", "update"),
			allow("", "persistentvolumeclaims", "get", "patch"),
		},
		corev1.Volume{Name: socket.Name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		driver,
		sidecar("provisioner", images.CSIProvisioner, "--default-fstype=ext4"),
		sidecar("attacher", images.CSIAttacher),
		sidecar("resizer", images.CSIResizer, "--handle-volume-inuse-error=false"),
	)

	// The driver learns that an expansion has ended from the host's PersistentVolume.
	global := metav1.ObjectMeta{
		Name:   "skerry:" + h.Meta.Namespace + ":" + h.Meta.Name,
		Labels: labels.Merge(h.Meta.Labels, labels.Set{LabelNamespace: h.Meta.Namespace}),
	}
	return append(objects,
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: []rbacv1.PolicyRule{allow("", "persistentvolumes", "get")}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: global, RoleRef: roleRef("ClusterRole", global.Name), Subjects: h.subjects()},
	)
}
