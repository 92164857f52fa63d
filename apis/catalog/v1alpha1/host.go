package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// Ingress describes the host's ingress controller or Gateway, which must pass TLS through.
type Ingress struct {
	// ClassName is its IngressClass. Without it, the host's default class serves.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClassName string `json:"className,omitempty"`

	// Port is where clients reach it over TLS.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// Gateway, when set, gets TLSRoutes and HTTPRoutes in place of Ingresses.
	// It needs Gateway API v1.5 or later.
	// +optional
	Gateway *Gateway `json:"gateway,omitempty"`
}

// Gateway names a Gateway on the host that admits routes from the teams' namespaces.
type Gateway struct {
	// Name is the Gateway's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// Namespace is the Gateway's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// TLSListener names its listener with protocol TLS and mode Passthrough.
	// Without it, TLSRoutes attach to every listener that admits them.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	TLSListener string `json:"tlsListener,omitempty"`

	// HTTPListener names its listener with protocol HTTP. Without it,
	// HTTPRoutes attach to every listener that admits them.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	HTTPListener string `json:"httpListener,omitempty"`

	// KeepIngresses writes the Ingresses too. Set it while DNS still points at
	// the ingress controller.
	// +optional
	KeepIngresses bool `json:"keepIngresses,omitempty"`
}

// ControlPlanes says how Kamaji runs control planes.
type ControlPlanes struct {
	// DataStore is the Kamaji DataStore of new clusters. Without it, Kamaji's default serves.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	DataStore string `json:"dataStore,omitempty"`

	// ServiceType is the type of each API's Service.
	// +kubebuilder:validation:Enum=ClusterIP;LoadBalancer
	// +optional
	ServiceType corev1.ServiceType `json:"serviceType,omitempty"`

	// CPUOvercommit is the ratio of each container's CPU limit to its request;
	// 10 when left out. A running control plane takes up a change in a
	// maintenance window, on a refresh, or with its next version.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	CPUOvercommit int32 `json:"cpuOvercommit,omitempty"`
}

// Isolation shapes the NetworkPolicy that each cluster gets on the host.
type Isolation struct {
	// Disabled leaves clusters without one.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// BlockedCIDRs are the ranges that VMs cannot reach. They must cover the
	// host's pods, Services, nodes and API.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:Format=cidr
	// +listType=atomic
	// +optional
	BlockedCIDRs []string `json:"blockedCIDRs,omitempty"`

	// Allow lists further egress rules, such as one for a private registry.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Allow []networkingv1.NetworkPolicyEgressRule `json:"allow,omitempty"`
}
