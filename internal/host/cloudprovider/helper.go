// Package cloudprovider builds the controllers that give a tenant volumes and load
// balancers: KubeVirt's CSI driver and its cloud provider.
//
// Both run on the host, so that no host credential ever enters a tenant.
package cloudprovider

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

const (
	tenantDir        = "/etc/tenant"
	tenantKubeconfig = tenantDir + "/kubeconfig"
	nobody           = 65534
)

// A Helper is one controller that serves one tenant.
type Helper struct {
	// Meta names each of its objects.
	Meta metav1.ObjectMeta
	// Stamp labels whatever it creates on the tenant's behalf.
	Stamp map[string]string
	// Credentials is Kamaji's admin kubeconfig Secret.
	Credentials string
	// CredentialsRevision restarts the pod, which reads its kubeconfig only once.
	CredentialsRevision string
	// Stopped scales it to zero.
	Stopped bool
}

// objects returns the Deployment that runs containers, and an identity that
// holds rules in its namespace.
func (h Helper) objects(rules []rbacv1.PolicyRule, volume corev1.Volume, containers ...corev1.Container) []client.Object {
	return []client.Object{
		&corev1.ServiceAccount{ObjectMeta: h.Meta},
		&rbacv1.Role{ObjectMeta: h.Meta, Rules: rules},
		&rbacv1.RoleBinding{ObjectMeta: h.Meta, RoleRef: roleRef("Role", h.Meta.Name), Subjects: h.subjects()},
		h.deployment(volume, containers),
	}
}

func (h Helper) deployment(volume corev1.Volume, containers []corev1.Container) *appsv1.Deployment {
	selector := map[string]string{"app.kubernetes.io/instance": h.Meta.Name}
	replicas := int32(1)
	if h.Stopped {
		replicas = 0
	}
	credentials := corev1.Volume{Name: "tenant", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: h.Credentials,
		Items:      []corev1.KeyToPath{{Key: kamaji.KeySuperAdminService, Path: "kubeconfig"}},
	}}}
	return &appsv1.Deployment{
		ObjectMeta: h.Meta,
		Spec: appsv1.DeploymentSpec{
			Replicas: &replicas,
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			// One pod at a time needs no leader election, and so no writes at rest.
			Strategy: appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels:      selector,
					Annotations: map[string]string{"skerry.dev/credentials-revision": h.CredentialsRevision},
				},
				Spec: corev1.PodSpec{
					ServiceAccountName: h.Meta.Name,
					EnableServiceLinks: new(false),
					SecurityContext: &corev1.PodSecurityContext{
						RunAsNonRoot:   new(true),
						RunAsUser:      new(int64(nobody)),
						SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
					},
					Containers: containers,
					Volumes:    []corev1.Volume{credentials, volume},
				},
			},
		},
	}
}

// container states limits as well as requests, or a ResourceQuota would refuse the pod.
func container(name, image string, mount corev1.VolumeMount, args ...string) corev1.Container {
	size := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	return corev1.Container{
		Name:         name,
		Image:        image,
		Args:         args,
		VolumeMounts: []corev1.VolumeMount{{Name: "tenant", MountPath: tenantDir, ReadOnly: true}, mount},
		Resources:    corev1.ResourceRequirements{Requests: size("10m", "32Mi"), Limits: size("250m", "256Mi")},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func (h Helper) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: h.Meta.Namespace, Name: h.Meta.Name}}
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}

func allow(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}
