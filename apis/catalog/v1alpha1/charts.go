package v1alpha1

// A Chart says where one of Skerry's charts comes from.
type Chart struct {
	// Repository is an https:// or oci:// address.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Repository string `json:"repository,omitempty"`

	// Name is the chart's name in the repository, where it differs from the key.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`

	// Version is the chart's version. Setting it drops the built-in versionByMinor.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// VersionByMinor replaces version for the Kubernetes minors that it names.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	VersionByMinor map[string]string `json:"versionByMinor,omitempty"`

	// Manifests is the URL of gateway-api, which has no chart upstream, with
	// {version} for its version. A repository takes its place.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Manifests string `json:"manifests,omitempty"`

	// Placeholder marks a chart that only stands in for the real one. Status says so.
	// +optional
	Placeholder bool `json:"placeholder,omitempty"`
}

// Mirror redirects charts and images, for sites without the internet.
type Mirror struct {
	// Charts is a repository that holds every one of Skerry's charts.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Charts string `json:"charts,omitempty"`

	// Images is a registry, with an optional path, that holds every image
	// under its original path.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Images string `json:"images,omitempty"`
}
