package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Network holds the address ranges of new clusters. Neither may overlap the host's.
type Network struct {
	// PodCIDR is the range of pod addresses.
	// +kubebuilder:validation:Format=cidr
	// +optional
	PodCIDR string `json:"podCIDR,omitempty"`

	// ServiceCIDR is the range of Service addresses.
	// +kubebuilder:validation:Format=cidr
	// +optional
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
}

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
