package kamaji

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8slabels "k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// The first containers of a control plane's pod, in order.
const (
	apiServer = iota
	controllerManager
	scheduler
)

const annotationTemplate = "sandbox.skerry.dev/template"

func addMetadata(object metav1.Object, extra api.Metadata) {
	object.SetLabels(k8slabels.Merge(object.GetLabels(), extra.Labels))
	object.SetAnnotations(k8slabels.Merge(object.GetAnnotations(), extra.Annotations))
}

func shapeService(tcp *api.TenantControlPlane, service *corev1.Service) {
	addMetadata(service, tcp.Spec.ControlPlane.Service.AdditionalMetadata)
	service.Spec.Type = tcp.Spec.ControlPlane.Service.ServiceType
	service.Spec.Selector = map[string]string{api.LabelName: tcp.Name}

	ports := []corev1.ServicePort{{Name: "kube-apiserver", Port: tcp.Spec.NetworkProfile.Port}}
	if tunnel := tcp.Spec.Addons.Konnectivity; tunnel != nil {
		ports = append(ports, corev1.ServicePort{Name: "konnectivity-server", Port: tunnel.Server.Port})
	}
	for i := range ports {
		ports[i].Protocol, ports[i].TargetPort = corev1.ProtocolTCP, intstr.FromInt32(ports[i].Port)
		if i < len(service.Spec.Ports) {
			ports[i].NodePort = service.Spec.Ports[i].NodePort
		}
	}
	service.Spec.Ports = ports
}

// shapeDeployment rolls blue-green, and also whenever a credential changes.
func shapeDeployment(tcp *api.TenantControlPlane, address, credentials string, deployment *appsv1.Deployment) {
	wanted := tcp.Spec.ControlPlane.Deployment
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels(tcp, "deployment"), Annotations: map[string]string{"sandbox.skerry.dev/credentials": credentials}},
		Spec: corev1.PodSpec{
			NodeName:                      systemNode,
			TerminationGracePeriodSeconds: new(int64(0)),
			TopologySpreadConstraints:     wanted.TopologySpreadConstraints,
			Containers:                    containers(tcp, address),
			Volumes:                       wanted.AdditionalVolumes,
		},
	}
	template.Spec.Containers[apiServer].VolumeMounts = ptr.Deref(wanted.AdditionalVolumeMounts, api.VolumeMounts{}).APIServer
	if old := deployment.Spec.Template.Spec.Containers; wanted.ExtraArgs == nil && len(old) > 0 {
		keepFlags(&template.Spec.Containers[apiServer], old[apiServer].Args)
	}
	addMetadata(&template, wanted.PodAdditionalMetadata)
	addMetadata(deployment, wanted.AdditionalMetadata)
	// The stored template has the server's defaults, so it cannot be compared.
	if sum := checksum(template); deployment.Annotations[annotationTemplate] != sum {
		deployment.Annotations[annotationTemplate], deployment.Spec.Template = sum, template
	}
	deployment.Spec.Replicas = wanted.Replicas
	deployment.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{api.LabelName: tcp.Name}}
	deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
		MaxSurge: new(intstr.FromString("100%")), MaxUnavailable: new(intstr.FromInt32(0)),
	}
}

// keepFlags carries over the flags that nothing sets any more. Kamaji drops
// those only when extraArgs is present.
func keepFlags(container *corev1.Container, old []string) {
	for _, arg := range old {
		flag, _, _ := strings.Cut(arg, "=")
		if !slices.ContainsFunc(container.Args, func(set string) bool { return strings.HasPrefix(set, flag+"=") }) {
			container.Args = append(container.Args, arg)
		}
	}
}

// containers carry the flags that depend on the spec. The rest are added when they run.
func containers(tcp *api.TenantControlPlane, address string) []corev1.Container {
	wanted, network := tcp.Spec.ControlPlane.Deployment, tcp.Spec.NetworkProfile
	sizes, extra := ptr.Deref(wanted.Resources, api.ComponentResources{}), ptr.Deref(wanted.ExtraArgs, api.ExtraArgs{})
	container := func(name string, size *corev1.ResourceRequirements, extra []string, args ...string) corev1.Container {
		// An extra flag replaces one of the same name.
		c := corev1.Container{
			Name:      name,
			Image:     cmp.Or(wanted.RegistrySettings.Registry, "registry.k8s.io") + "/" + name + ":" + tcp.Spec.Kubernetes.Version,
			Args:      slices.Clone(extra),
			Resources: ptr.Deref(size, corev1.ResourceRequirements{}),
		}
		keepFlags(&c, args)
		return c
	}
	serviceRange := "--service-cluster-ip-range=" + strings.Join(network.ServiceCIDRs, ",")
	all := []corev1.Container{
		apiServer: container("kube-apiserver", sizes.APIServer, extra.APIServer,
			"--advertise-address="+address, fmt.Sprint("--secure-port=", network.Port), serviceRange,
			"--etcd-prefix=/"+schema(tcp), "--enable-bootstrap-token-auth=true",
			"--enable-admission-plugins="+strings.Join(tcp.Spec.Kubernetes.AdmissionControllers, ","),
			"--kubelet-preferred-address-types="+cmp.Or(strings.Join(tcp.Spec.Kubernetes.Kubelet.PreferredAddressTypes, ","), "InternalIP,ExternalIP,Hostname"),
		),
		controllerManager: container("kube-controller-manager", sizes.ControllerManager, extra.ControllerManager,
			"--controllers=*,bootstrapsigner,tokencleaner", "--cluster-name="+tcp.Name, serviceRange,
			"--allocate-node-cidrs=true", "--cluster-cidr="+strings.Join(network.PodCIDRs, ","),
		),
		scheduler: container("kube-scheduler", sizes.Scheduler, extra.Scheduler),
	}
	// Nothing plays this one, but a quota counts it.
	if tunnel := tcp.Spec.Addons.Konnectivity; tunnel != nil {
		all = append(all, container("konnectivity-server", tunnel.Server.Resources, nil))
	}
	return all
}
