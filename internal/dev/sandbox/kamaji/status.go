package kamaji

import (
	"cmp"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// reportService returns the address that the control plane advertises.
func reportService(tcp *api.TenantControlPlane, service *corev1.Service) (string, error) {
	port := tcp.Spec.NetworkProfile.Port
	tcp.Status.Kubernetes.Service = api.ServiceStatus{ServiceStatus: service.Status, Name: service.Name, Namespace: service.Namespace, Port: port}

	var assigned string
	if service.Spec.Type == corev1.ServiceTypeClusterIP {
		assigned = service.Spec.ClusterIP
	} else if balancers := service.Status.LoadBalancer.Ingress; len(balancers) > 0 {
		assigned = balancers[0].IP
	}
	address := cmp.Or(tcp.Spec.NetworkProfile.Address, assigned)
	if address == "" {
		return "", errors.New("the Service has no address")
	}
	tcp.Status.ControlPlaneEndpoint = fmt.Sprintf("%s:%d", address, port)
	return address, nil
}

func reportDeployment(tcp *api.TenantControlPlane, deployment *appsv1.Deployment) {
	status := &tcp.Status.Kubernetes
	status.Deployment = api.DeploymentStatus{
		DeploymentStatus: deployment.Status,
		Name:             deployment.Name, Namespace: deployment.Namespace, Selector: metav1.FormatLabelSelector(deployment.Spec.Selector),
	}
	status.Version.Status = state(deployment, status.Version.Version, tcp.Spec.Kubernetes.Version)
	if status.Version.Status == api.StateReady || status.Version.Status == api.StateSleeping {
		status.Version.Version = tcp.Spec.Kubernetes.Version
	}
}

func state(deployment *appsv1.Deployment, running, wanted string) api.State {
	replicas, s := *deployment.Spec.Replicas, deployment.Status
	switch {
	case replicas == 0:
		return api.StateSleeping
	case s.ReadyReplicas == 0:
		return api.StateNotReady
	case s.ObservedGeneration == deployment.Generation && s.UnavailableReplicas == 0 &&
		s.UpdatedReplicas == replicas && s.ReadyReplicas == replicas && s.Replicas == replicas:
		return api.StateReady
	case running == "":
		return api.StateProvisioning
	case running != wanted:
		return api.StateUpgrading
	default:
		return api.StateUnknown
	}
}
