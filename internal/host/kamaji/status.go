package kamaji

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// Status is what Kamaji reports of a TenantControlPlane. It has no conditions.
type Status struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// ControlPlaneEndpoint is "address:port", never a public host name.
	ControlPlaneEndpoint string             `json:"controlPlaneEndpoint,omitempty"`
	Storage              StorageStatus      `json:"storage,omitzero"`
	Certificates         CertificatesStatus `json:"certificates,omitzero"`
	Kubeconfig           KubeconfigsStatus  `json:"kubeconfig,omitzero"`
	Kubernetes           KubernetesStatus   `json:"kubernetesResources,omitzero"`
	Addons               AddonsStatus       `json:"addons,omitzero"`
}

// A SecretStatus points at a Secret. The checksum changes with its content.
type SecretStatus struct {
	SecretName string `json:"secretName,omitempty"`
	Checksum   string `json:"checksum,omitempty"`
}

// StorageStatus says where the tenant's data is kept.
type StorageStatus struct {
	Driver        string       `json:"driver,omitempty"`
	DataStoreName string       `json:"dataStoreName,omitempty"`
	Config        SecretStatus `json:"config,omitzero"`
	Setup         StorageSetup `json:"setup,omitzero"`
}

// StorageSetup is the tenant's part of the DataStore.
type StorageSetup struct {
	Schema string `json:"schema,omitempty"`
	User   string `json:"user,omitempty"`
}

// CertificatesStatus points at the control plane's certificates.
type CertificatesStatus struct {
	CA                     SecretStatus `json:"ca,omitzero"`
	APIServer              SecretStatus `json:"apiServer,omitzero"`
	APIServerKubeletClient SecretStatus `json:"apiServerKubeletClient,omitzero"`
	FrontProxyCA           SecretStatus `json:"frontProxyCA,omitzero"`
	FrontProxyClient       SecretStatus `json:"frontProxyClient,omitzero"`
	SA                     SecretStatus `json:"sa,omitzero"`
}

// KubeconfigsStatus points at the control plane's kubeconfigs.
type KubeconfigsStatus struct {
	Admin             SecretStatus `json:"admin,omitzero"`
	ControllerManager SecretStatus `json:"controllerManager,omitzero"`
	Scheduler         SecretStatus `json:"scheduler,omitzero"`
}

// KubernetesStatus describes the running control plane.
type KubernetesStatus struct {
	Version    VersionStatus    `json:"version,omitzero"`
	Deployment DeploymentStatus `json:"deployment,omitzero"`
	Service    ServiceStatus    `json:"service,omitzero"`
}

// A State is Kamaji's one-word summary of a control plane.
type State string

// The states that Skerry tells apart. First boot is NotReady, and Unknown
// covers scaling and a single pod being down.
const (
	StateUnknown      State = "Unknown"
	StateProvisioning State = "Provisioning"
	StateNotReady     State = "NotReady"
	StateReady        State = "Ready"
	StateUpgrading    State = "Upgrading"
	StateSleeping     State = "Sleeping"
)

// VersionStatus holds the running version, which advances only at Ready or Sleeping.
type VersionStatus struct {
	Version string `json:"version,omitempty"`
	Status  State  `json:"status,omitempty"`
}

// DeploymentStatus mirrors the control plane's Deployment.
type DeploymentStatus struct {
	appsv1.DeploymentStatus `json:",inline"`

	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Selector  string `json:"selector"`
}

// ServiceStatus mirrors the control plane's Service.
type ServiceStatus struct {
	corev1.ServiceStatus `json:",inline"`

	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Port      int32  `json:"port"`
}

// AddonsStatus describes the addons that Kamaji runs.
type AddonsStatus struct {
	Konnectivity KonnectivityStatus `json:"konnectivity,omitzero"`
}

// KonnectivityStatus describes the tunnel's server.
type KonnectivityStatus struct {
	Enabled     bool         `json:"enabled"`
	Certificate SecretStatus `json:"certificate,omitzero"`
	Kubeconfig  SecretStatus `json:"kubeconfig,omitzero"`
}

// Settled reports whether Kamaji has finished acting on the current spec: the
// control plane runs it, or sleeps if that was asked for.
func (t *TenantControlPlane) Settled() bool {
	want := StateReady
	if replicas := t.Spec.ControlPlane.Deployment.Replicas; replicas != nil && *replicas == 0 {
		want = StateSleeping
	}
	running := t.Status.Kubernetes.Version
	return t.Status.ObservedGeneration == t.Generation && running.Status == want && running.Version == t.Spec.Kubernetes.Version
}

// Serving reports whether the API has a ready pod.
func (t *TenantControlPlane) Serving() bool {
	state := t.Status.Kubernetes.Version.Status
	return state == StateReady || (state != StateSleeping && t.Status.Kubernetes.Deployment.ReadyReplicas > 0)
}
