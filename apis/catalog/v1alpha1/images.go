package v1alpha1

// Images are those of the controllers behind volumes and load balancers.
type Images struct {
	// CSIDriver is KubeVirt's CSI driver, on the host and on each node.
	// +optional
	CSIDriver string `json:"csiDriver,omitempty"`

	// CSIProvisioner is the sidecar that creates volumes.
	// +optional
	CSIProvisioner string `json:"csiProvisioner,omitempty"`

	// CSIAttacher is the sidecar that attaches volumes.
	// +optional
	CSIAttacher string `json:"csiAttacher,omitempty"`

	// CSIResizer is the sidecar that expands volumes.
	// +optional
	CSIResizer string `json:"csiResizer,omitempty"`

	// CloudProvider is KubeVirt's cloud controller manager.
	// +optional
	CloudProvider string `json:"cloudProvider,omitempty"`

	// CSINodeDriverRegistrar announces the CSI driver to the kubelets of a tenant.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	CSINodeDriverRegistrar string `json:"csiNodeDriverRegistrar,omitempty"`

	// VeleroPlugin lets Velero write to S3.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	VeleroPlugin string `json:"veleroPlugin,omitempty"`

	// Restic copies volumes to and from the backup store, on the host. It needs a shell.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Restic string `json:"restic,omitempty"`

	// PostgreSQL is the server of an MLCluster's built-in database, built for
	// CloudNativePG. Its tag must start with its version, and another major
	// upgrades every database.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	PostgreSQL string `json:"postgreSQL,omitempty"`

	// MinIO is the server of an MLCluster's built-in S3, as repository:tag.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	MinIO string `json:"minIO,omitempty"`

	// MinIOClient makes that server's buckets and user, as repository:tag.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	MinIOClient string `json:"minIOClient,omitempty"`
}
