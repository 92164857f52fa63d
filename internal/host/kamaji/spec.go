package kamaji

import (
	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A TenantControlPlane is a Kubernetes control plane that runs as pods on the host.
// +kubebuilder:object:root=true
type TenantControlPlane struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	Spec   Spec   `json:"spec"`
	Status Status `json:"status,omitzero"`
}

// TenantControlPlaneList is a list of TenantControlPlanes.
// +kubebuilder:object:root=true
type TenantControlPlaneList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TenantControlPlane `json:"items"`
}

// Spec is the desired state of a TenantControlPlane.
type Spec struct {
	DataStore         string         `json:"dataStore,omitempty"`
	DataStoreSchema   string         `json:"dataStoreSchema,omitempty"`
	DataStoreUsername string         `json:"dataStoreUsername,omitempty"`
	ControlPlane      ControlPlane   `json:"controlPlane"`
	Kubernetes        Kubernetes     `json:"kubernetes"`
	NetworkProfile    NetworkProfile `json:"networkProfile"`
	Addons            Addons         `json:"addons,omitzero"`
}

// ControlPlane shapes the pods and the Service in front of them.
type ControlPlane struct {
	Deployment Deployment `json:"deployment,omitzero"`
	Service    Service    `json:"service"`
}

// Deployment shapes the control plane's pods. Zero replicas put it to sleep.
type Deployment struct {
	Replicas                  *int32                            `json:"replicas,omitempty"`
	RegistrySettings          RegistrySettings                  `json:"registrySettings,omitzero"`
	Resources                 *ComponentResources               `json:"resources,omitempty"`
	ExtraArgs                 *ExtraArgs                        `json:"extraArgs,omitempty"`
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
	AdditionalMetadata        Metadata                          `json:"additionalMetadata,omitzero"`
	PodAdditionalMetadata     Metadata                          `json:"podAdditionalMetadata,omitzero"`
	AdditionalVolumes         []corev1.Volume                   `json:"additionalVolumes,omitempty"`
	AdditionalVolumeMounts    *VolumeMounts                     `json:"additionalVolumeMounts,omitempty"`
}

// VolumeMounts mount the additional volumes.
type VolumeMounts struct {
	APIServer []corev1.VolumeMount `json:"apiServer,omitempty"`
}

// RegistrySettings says where the Kubernetes images come from.
type RegistrySettings struct {
	Registry string `json:"registry,omitempty"`
}

// ComponentResources sizes each container.
type ComponentResources struct {
	APIServer         *corev1.ResourceRequirements `json:"apiServer,omitempty"`
	ControllerManager *corev1.ResourceRequirements `json:"controllerManager,omitempty"`
	Scheduler         *corev1.ResourceRequirements `json:"scheduler,omitempty"`
	// Kine is used only with a DataStore that is not etcd.
	Kine *corev1.ResourceRequirements `json:"kine,omitempty"`
}

// ExtraArgs are further flags for each component, written "--name=value".
type ExtraArgs struct {
	// APIServer is sent even when it is empty: see Options.ClearFlags.
	APIServer         []string `json:"apiServer,omitzero"`
	ControllerManager []string `json:"controllerManager,omitempty"`
	Scheduler         []string `json:"scheduler,omitempty"`
}

// Metadata is added to an object that Kamaji makes.
type Metadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Service shapes the Service, which takes the TenantControlPlane's name.
type Service struct {
	ServiceType        corev1.ServiceType `json:"serviceType"`
	AdditionalMetadata Metadata           `json:"additionalMetadata,omitzero"`
}

// Kubernetes holds the version, in three parts, and what goes with it.
type Kubernetes struct {
	Version              string   `json:"version"`
	Kubelet              Kubelet  `json:"kubelet"`
	AdmissionControllers []string `json:"admissionControllers,omitempty"`
}

// Kubelet shapes the tenant's kube-system/kubelet-config ConfigMap.
type Kubelet struct {
	ConfigurationJSONPatches []JSONPatch `json:"configurationJSONPatches,omitempty"`
	PreferredAddressTypes    []string    `json:"preferredAddressTypes,omitempty"`
}

// A JSONPatch is one RFC 6902 operation.
type JSONPatch struct {
	Op    string      `json:"op"`
	Path  string      `json:"path"`
	Value *extv1.JSON `json:"value,omitempty"`
}

// NetworkProfile holds the tenant's addresses. On creation Kamaji copies the
// singular ranges into the plural ones, which then take precedence.
type NetworkProfile struct {
	Address       string   `json:"address,omitempty"`
	Port          int32    `json:"port,omitempty"`
	CertSANs      []string `json:"certSANs,omitempty"`
	ClusterDomain string   `json:"clusterDomain,omitempty"`
	ServiceCIDR   string   `json:"serviceCidr,omitempty"`
	ServiceCIDRs  []string `json:"serviceCidrs,omitempty"`
	PodCIDR       string   `json:"podCidr,omitempty"`
	PodCIDRs      []string `json:"podCidrs,omitempty"`
	DNSServiceIPs []string `json:"dnsServiceIPs,omitempty"`
}

// Addons are enabled by their presence.
type Addons struct {
	Konnectivity *Konnectivity `json:"konnectivity,omitempty"`
}

// Konnectivity is the tunnel from the API server to the nodes.
type Konnectivity struct {
	Server KonnectivityServer `json:"server"`
	Agent  KonnectivityAgent  `json:"agent"`
}

// KonnectivityServer is the tunnel's end beside the API server.
type KonnectivityServer struct {
	Port      int32                        `json:"port"`
	Image     string                       `json:"image,omitempty"`
	Version   string                       `json:"version,omitempty"`
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`
}

// KonnectivityAgent is the tunnel's end on the nodes.
type KonnectivityAgent struct {
	Image       string              `json:"image,omitempty"`
	Version     string              `json:"version,omitempty"`
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}
