package v1alpha1

// ExternalDatabase is a database on a PostgreSQL server that already runs.
// +kubebuilder:validation:XValidation:rule="!self.enabled || (has(self.host) && has(self.database))",message="host and database are required while externalDatabase is enabled"
// +kubebuilder:validation:XValidation:rule="!self.enabled || has(self.existingSecretName) || has(self.starVaultPassSecretPath)",message="credentials are required: set existingSecretName, or starVaultUserSecretPath and starVaultPassSecretPath"
type ExternalDatabase struct {
	// Enabled puts the other fields in force.
	// +kubebuilder:default=false
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Host is the server's name or address, as the target cluster reaches it.
	// +optional
	Host ServerName `json:"host,omitempty"`

	// Port is the server's port.
	// +kubebuilder:default=5432
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// Database must exist, and the user must be able to create tables in it.
	// +optional
	Database DatabaseName `json:"database,omitempty"`

	Credentials `json:",inline"`
}

// MLflowDatabase is MLflow's external database.
type MLflowDatabase struct {
	ExternalDatabase `json:",inline"`

	// UserDatabase holds MLflow's users and permissions; database when left out.
	// +optional
	UserDatabase DatabaseName `json:"userDatabase,omitempty"`
}

// ExternalS3 is a bucket in a store that already runs. The username of its
// credentials is the access key, and the password the secret key.
// +kubebuilder:validation:XValidation:rule="!self.enabled || (has(self.host) && has(self.bucket))",message="host and bucket are required while externalS3 is enabled"
// +kubebuilder:validation:XValidation:rule="!self.enabled || has(self.existingSecretName) || has(self.starVaultPassSecretPath)",message="credentials are required: set existingSecretName, or starVaultUserSecretPath and starVaultPassSecretPath"
type ExternalS3 struct {
	// Enabled puts the other fields in force.
	// +kubebuilder:default=false
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Host is the store's name or address, as the target cluster reaches it.
	// +optional
	Host ServerName `json:"host,omitempty"`

	// Port is the server's port.
	// +kubebuilder:default=443
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// Scheme is https when left out, except on port 80.
	// +kubebuilder:validation:Enum=https;http
	// +optional
	Scheme string `json:"scheme,omitempty"`

	// Bucket must exist.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	Bucket string `json:"bucket,omitempty"`

	// BucketRegion is the bucket's region.
	// +kubebuilder:default=us-east-1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_]*$`
	// +optional
	BucketRegion string `json:"bucketRegion,omitempty"`

	Credentials `json:",inline"`
}

// ExternalGit is a Git repository. A public one needs no credentials.
// +kubebuilder:validation:XValidation:rule="!self.enabled || has(self.repo)",message="repo is required while externalGit is enabled"
// +kubebuilder:validation:XValidation:rule="!self.enabled || !has(self.repo) || !self.repo.contains('$')",message="repo holds a variable, which nothing expands: write the address out"
type ExternalGit struct {
	// Enabled puts the other fields in force.
	// +kubebuilder:default=false
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Repo is an https:// or http:// address, without credentials.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^https?://[^\s@]+$`
	// +optional
	Repo string `json:"repo,omitempty"`

	// Branch is the branch to follow.
	// +kubebuilder:default=main
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_][-A-Za-z0-9_./+]*$`
	// +optional
	Branch string `json:"branch,omitempty"`

	Credentials `json:",inline"`
}

// Credentials say where a username and a password are.
// +kubebuilder:validation:XValidation:rule="has(self.starVaultUserSecretPath) == has(self.starVaultPassSecretPath)",message="set both starVaultUserSecretPath and starVaultPassSecretPath, or neither"
// +kubebuilder:validation:XValidation:rule="!has(self.existingSecretName) || !has(self.starVaultPassSecretPath)",message="set existingSecretName or the starVault paths, not both"
type Credentials struct {
	// ExistingSecretName names a Secret on the host with the keys username and
	// password. It is in this resource's namespace, or for a cluster-scoped
	// kind in the Catalog's ml.sourceNamespace.
	// +optional
	ExistingSecretName ObjectName `json:"existingSecretName,omitempty"`

	// UserPath locates the username in the Catalog's Vault-compatible store.
	// +optional
	UserPath VaultPath `json:"starVaultUserSecretPath,omitempty"`

	// PasswordPath locates the password there.
	// +optional
	PasswordPath VaultPath `json:"starVaultPassSecretPath,omitempty"`
}

// A VaultPath is path#key. No part of the path starts with a dot, so none leads
// out of a folder.
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9_][-A-Za-z0-9_.]*(/[A-Za-z0-9_][-A-Za-z0-9_.]*)+#[-A-Za-z0-9_.]+$')",message="must be path#key, such as secrets/data/team/database#password"
type VaultPath string

// A ServerName is a DNS name or an IPv4 address.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?$')",message="must be a host name or an IPv4 address, without a scheme or port"
type ServerName string

// A DatabaseName names a PostgreSQL database.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[A-Za-z_][-A-Za-z0-9_]*$`
type DatabaseName string
