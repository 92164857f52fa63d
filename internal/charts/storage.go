package charts

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/names"
)

const (
	csiDriver    = names.CSIDriver
	csiNode      = "kubevirt-csi-node"
	csiPluginDir = "/var/lib/kubelet/plugins/" + csiDriver
)

// storage adds the tenant's half of the KubeVirt CSI driver, and a default
// class named after the host class behind it. The controller runs on the host.
func (b *Builder) storage(hostClass string) {
	if hostClass == "" {
		b.Warn("NoStorageClass", "storageClass is empty, so the cluster has no persistent volumes")
		return
	}
	const group = "storage.k8s.io/v1"
	b.Objects(kubeSystem, "storage-class",
		storagev1.CSIDriver{
			TypeMeta:   metav1.TypeMeta{APIVersion: group, Kind: "CSIDriver"},
			ObjectMeta: metav1.ObjectMeta{Name: csiDriver},
			Spec: storagev1.CSIDriverSpec{
				AttachRequired: new(true),
				PodInfoOnMount: new(true),
				FSGroupPolicy:  new(storagev1.ReadWriteOnceWithFSTypeFSGroupPolicy),
			},
		},
		storagev1.StorageClass{
			TypeMeta: metav1.TypeMeta{APIVersion: group, Kind: "StorageClass"},
			ObjectMeta: metav1.ObjectMeta{
				Name:        hostClass,
				Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
			},
			Provisioner:          csiDriver,
			AllowVolumeExpansion: new(true),
			Parameters: map[string]string{
				"infraStorageClassName": hostClass,
				"bus":                   "scsi",
				// Without a type, kubelet does not apply a pod's fsGroup.
				"csi.storage.k8s.io/fstype": "ext4",
			},
		})

	if b.hasChart(csiNode) {
		b.Chart(kubeSystem, csiNode, nil)
		return
	}
	b.Objects(kubeSystem, csiNode, append(csiNodeAccess(), b.csiNodePlugin())...)
}

// csiNodeAccess lets the plugin read its Node, to learn which VM it is in.
func csiNodeAccess() []any {
	const group = "rbac.authorization.k8s.io/v1"
	return []any{
		corev1.ServiceAccount{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: rbacv1.ServiceAccountKind},
			ObjectMeta: metav1.ObjectMeta{Name: csiNode, Namespace: kubeSystem},
		},
		rbacv1.ClusterRole{
			TypeMeta:   metav1.TypeMeta{APIVersion: group, Kind: "ClusterRole"},
			ObjectMeta: metav1.ObjectMeta{Name: csiNode},
			Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"get"}}},
		},
		rbacv1.ClusterRoleBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: group, Kind: "ClusterRoleBinding"},
			ObjectMeta: metav1.ObjectMeta{Name: csiNode},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: csiNode, Namespace: kubeSystem}},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: csiNode},
		},
	}
}

func (b *Builder) csiNodePlugin() appsv1.DaemonSet {
	socket := corev1.VolumeMount{Name: "plugin", MountPath: "/csi"}
	small := corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("10m"),
		corev1.ResourceMemory: resource.MustParse("32Mi"),
	}}
	driver := corev1.Container{
		Name:  "driver",
		Image: b.Catalog.Images.CSIDriver,
		Args:  []string{"--endpoint=unix:/csi/csi.sock", "--node-name=$(NODE)", "--run-node-service=true", "--run-controller-service=false"},
		Env: []corev1.EnvVar{{
			Name:      "NODE",
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}},
		}},
		Resources:       small,
		SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
		VolumeMounts: []corev1.VolumeMount{
			socket,
			{Name: "kubelet", MountPath: "/var/lib/kubelet", MountPropagation: new(corev1.MountPropagationBidirectional)},
			{Name: "devices", MountPath: "/dev"},
			{Name: "udev", MountPath: "/run/udev"},
		},
	}
	registrar := corev1.Container{
		Name:         "registrar",
		Image:        b.Catalog.Images.CSINodeDriverRegistrar,
		Args:         []string{"--csi-address=/csi/csi.sock", "--kubelet-registration-path=" + csiPluginDir + "/csi.sock"},
		Resources:    small,
		VolumeMounts: []corev1.VolumeMount{socket, {Name: "registry", MountPath: "/registration"}},
	}

	labels := map[string]string{"app.kubernetes.io/name": csiNode}
	return appsv1.DaemonSet{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"},
		ObjectMeta: metav1.ObjectMeta{Name: csiNode, Namespace: kubeSystem},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{
					ServiceAccountName: csiNode,
					PriorityClassName:  "system-node-critical",
					Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
					Containers:         []corev1.Container{driver, registrar},
					Volumes: []corev1.Volume{
						nodeDirectory("plugin", csiPluginDir),
						nodeDirectory("registry", "/var/lib/kubelet/plugins_registry"),
						nodeDirectory("kubelet", "/var/lib/kubelet"),
						nodeDirectory("devices", "/dev"),
						nodeDirectory("udev", "/run/udev"),
					},
				},
			},
		},
	}
}

func nodeDirectory(name, path string) corev1.Volume {
	source := &corev1.HostPathVolumeSource{Path: path, Type: new(corev1.HostPathDirectoryOrCreate)}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: source}}
}
