package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
)

// Ingress describes the host's ingress controller, which must pass TLS through.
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
