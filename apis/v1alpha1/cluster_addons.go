package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// Addons are the parts that Skerry installs in a tenant.
type Addons struct {
	// Cilium is the pod network. It is always on.
	// +optional
	Cilium Overrides `json:"cilium,omitzero"`

	// CoreDNS is cluster DNS. It is always on.
	// +optional
	CoreDNS Overrides `json:"coredns,omitzero"`

	// VerticalPodAutoscaler sizes pods. It is always on.
	// +optional
	VerticalPodAutoscaler Overrides `json:"verticalPodAutoscaler,omitzero"`

	// CertManager issues certificates.
	// +optional
	CertManager OptionalAddon `json:"certManager,omitzero"`

	// FluxCD applies what Git holds.
	// +optional
	FluxCD OptionalAddon `json:"fluxcd,omitzero"`

	// GPUOperator installs NVIDIA's driver and offers GPUs to pods.
	// +optional
	GPUOperator OptionalAddon `json:"gpuOperator,omitzero"`

	// Kueue queues jobs, and starts each only once all of its GPU nodes are there.
	// +optional
	Kueue OptionalAddon `json:"kueue,omitzero"`

	// MonitoringAgents collect metrics and logs.
	// +optional
	MonitoringAgents OptionalAddon `json:"monitoringAgents,omitzero"`

	// SharedStorage adds the storage class shared, whose volumes are ReadWriteMany.
	// +optional
	SharedStorage SharedStorage `json:"sharedStorage,omitzero"`

	// Velero backs the tenant up.
	// +optional
	Velero OptionalAddon `json:"velero,omitzero"`

	// GatewayAPI installs the Gateway API's CRDs, which Cilium then serves.
	// +optional
	GatewayAPI Switch `json:"gatewayAPI,omitzero"`

	// IngressNginx serves Ingresses on the nodes in the ingress-nginx role.
	// +optional
	IngressNginx IngressNginx `json:"ingressNginx,omitzero"`
}

// A Switch turns an addon on.
type Switch struct {
	// Enabled installs the addon.
	// +kubebuilder:default=false
	// +optional
	Enabled bool `json:"enabled,omitempty"`
}

// Overrides adjust an addon's chart.
type Overrides struct {
	// ValuesOverride merges over Skerry's values as Helm merges. It may be
	// nested under the chart's name.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	ValuesOverride *runtime.RawExtension `json:"valuesOverride,omitempty"`
}

// An OptionalAddon is off until it is enabled.
type OptionalAddon struct {
	Switch    `json:",inline"`
	Overrides `json:",inline"`
}

// SharedStorage is an NFS server in the cluster, on one volume of its default
// class. That volume stays when the addon is disabled.
type SharedStorage struct {
	OptionalAddon `json:",inline"`

	// Size is the room that all shared volumes have together; 50Gi when left
	// out. It can grow, and cannot shrink.
	// +kubebuilder:validation:XValidation:rule="type(self) in [int] ? self >= 1048576 : self >= '1' || self.startsWith('0.')",message="must be above zero and have a unit, such as 50Gi"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0.]{0,9}[1-9][0-9.]{0,9}([MGTP]i?)$`
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`
}

// IngressNginx is the ingress controller and the way to it.
type IngressNginx struct {
	OptionalAddon `json:",inline"`

	// ExposeMethod is Proxied, through the host's ingress, or LoadBalancer,
	// at an address of its own.
	// +kubebuilder:default=Proxied
	// +optional
	ExposeMethod ExposeMethod `json:"exposeMethod,omitempty"`

	// Hosts are the names that the host's ingress routes to this cluster when
	// it is Proxied. Each has one owner across all teams.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Hosts []infra.Hostname `json:"hosts,omitempty"`
}

// ExposeMethod is the way to a tenant's ingress controller.
// +kubebuilder:validation:Enum=Proxied;LoadBalancer
type ExposeMethod string

// The choices of ExposeMethod.
const (
	ExposeProxied      ExposeMethod = "Proxied"
	ExposeLoadBalancer ExposeMethod = "LoadBalancer"
)
