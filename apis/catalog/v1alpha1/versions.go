package v1alpha1

// A Version is what one Kubernetes minor stands for.
type Version struct {
	// Patch is the release that control planes run, such as v1.34.4.
	// +kubebuilder:validation:Pattern=`^v1\.[0-9]{2}\.[0-9]{1,3}$`
	// +optional
	Patch string `json:"patch,omitempty"`

	// Image is the containerDisk that workers boot.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Image string `json:"image,omitempty"`

	// GPUDriver says how the image gets NVIDIA's driver.
	// +optional
	GPUDriver GPUDriver `json:"gpuDriver,omitempty"`

	// Deprecated gives each cluster of this minor a warning. It is still accepted.
	// +optional
	Deprecated *bool `json:"deprecated,omitempty"`

	// Expires is the minor's end of life, such as 2027-06-28. Its clusters get a
	// warning from 60 days before, deprecated or not.
	// +kubebuilder:validation:Format=date
	// +optional
	Expires string `json:"expires,omitempty"`

	// OnExpiry is Warn, the default, or Upgrade: after that day, its clusters are
	// upgraded to the next minor that is on offer, in waves and in their windows.
	// +optional
	OnExpiry ExpiryPolicy `json:"onExpiry,omitempty"`

	// Disabled withdraws the minor. Clusters that have it keep it.
	// +optional
	Disabled bool `json:"disabled,omitempty"`
}

// GPUDriver says how a node image gets NVIDIA's driver.
// +kubebuilder:validation:Enum=Installable;Preinstalled;Unsupported
type GPUDriver string

// The choices of GPUDriver.
const (
	// GPUDriverInstallable means that the GPU Operator can install one.
	GPUDriverInstallable GPUDriver = "Installable"
	// GPUDriverPreinstalled means that the GPU Operator finds one there.
	GPUDriverPreinstalled GPUDriver = "Preinstalled"
	// GPUDriverUnsupported means neither, so GPU groups are refused.
	GPUDriverUnsupported GPUDriver = "Unsupported"
)

// ExpiryPolicy says what becomes of the clusters of a minor that has expired.
// +kubebuilder:validation:Enum=Warn;Upgrade
type ExpiryPolicy string

// The choices of ExpiryPolicy.
const (
	ExpiryWarn    ExpiryPolicy = "Warn"
	ExpiryUpgrade ExpiryPolicy = "Upgrade"
)
