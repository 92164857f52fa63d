package v1alpha1

// Network holds the address ranges of new clusters. Neither may overlap the host's.
type Network struct {
	// PodCIDR is the range of pod addresses. Each node takes a /24 of it.
	// +kubebuilder:validation:Format=cidr
	// +optional
	PodCIDR string `json:"podCIDR,omitempty"`

	// ServiceCIDR is the range of Service addresses.
	// +kubebuilder:validation:Format=cidr
	// +optional
	ServiceCIDR string `json:"serviceCIDR,omitempty"`
}
