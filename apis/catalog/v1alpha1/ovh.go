package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// OVH says where and on what clusters run on OVHcloud. A cluster keeps the
// project, region, subnet and flavours that it was made with.
type OVH struct {
	// Project is the ID of the Public Cloud project.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	Project string `json:"project"`

	// Region is where new clusters run, such as GRA11.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=32
	Region string `json:"region"`

	// Subnet is the IPv4 range of each cluster's private network. The default
	// is 192.168.0.0/20.
	// +kubebuilder:validation:MaxLength=18
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,3}[.]){3}[0-9]{1,3}/(1[6-9]|2[0-6])$')",message="must be an IPv4 range from /16 to /26, such as 192.168.0.0/20"
	// +optional
	Subnet string `json:"subnet,omitempty"`

	// Flavors are the node sizes on offer, by OVHcloud's name, such as b3-8.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=128
	Flavors map[string]OVHFlavor `json:"flavors"`
}

// An OVHFlavor says which node groups a flavour serves.
type OVHFlavor struct {
	// InstanceTypes are the instance types that it stands for.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	InstanceTypes []string `json:"instanceTypes"`

	// GPUs has the model of each of its GPUs. A group must ask for just these.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	GPUs []string `json:"gpus,omitempty"`

	// Disk is the most ephemeralStorage that it can give.
	Disk resource.Quantity `json:"disk"`
}
