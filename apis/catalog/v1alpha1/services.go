package v1alpha1

import infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"

// Monitoring says where agents send to. In each URL, {namespace} stands for
// the cluster's namespace. Teams can read these URLs.
type Monitoring struct {
	// MetricsURL takes Prometheus remote writes.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^https?://[^\s@]+$`
	// +optional
	MetricsURL string `json:"metricsURL,omitempty"`

	// LogsURL is a VictoriaLogs server.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^https?://[^\s@]+$`
	// +optional
	LogsURL string `json:"logsURL,omitempty"`
}

// Backups is an S3 store. The velero addon writes under the prefix
// <namespace>/<name>, and ClusterBackups are under _skerry/<namespace>/<name>.
type Backups struct {
	// Bucket is the bucket's name, in which {namespace} stands for the cluster's namespace.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Bucket string `json:"bucket,omitempty"`

	// Endpoint is the store's URL; Amazon's when left out.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^https?://[^\s@]+$`
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// Region is the bucket's region.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Region string `json:"region,omitempty"`

	// CredentialsSecretName names a Secret with the access key as username and
	// the secret key as password. ClusterBackups use the one in the provider's
	// namespace. The velero addon copies the one in its cluster's namespace into
	// the tenant, so each team needs keys of its own for that.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CredentialsSecretName string `json:"credentialsSecretName,omitempty"`

	// EncryptionKeySecretName names a Secret in the provider's namespace whose key
	// "key" holds age identities, one on each line. The first encrypts, and all
	// decrypt. Without it there are no ClusterBackups.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	EncryptionKeySecretName string `json:"encryptionKeySecretName,omitempty"`

	// CASecretName names a Secret in the provider's namespace whose key "ca.crt"
	// holds the authorities that ClusterBackups and Velero trust for the endpoint.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CASecretName string `json:"caSecretName,omitempty"`

	// SnapshotClass is the host's VolumeSnapshotClass; the driver's default when left out.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SnapshotClass string `json:"snapshotClass,omitempty"`

	// Default is the backup of clusters that set none.
	// +optional
	Default *infra.BackupPolicy `json:"default,omitempty"`
}

// ServesClusters reports whether ClusterBackups can be stored.
func (b Backups) ServesClusters() bool { return b.Bucket != "" && b.EncryptionKeySecretName != "" }

// TrustBundle selects the host ConfigMaps whose certificates ML components trust.
type TrustBundle struct {
	// Namespace holds the ConfigMaps.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Selector is a label selector, such as trusted=true.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Selector string `json:"selector,omitempty"`

	// Key holds the certificates in each ConfigMap.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Key string `json:"key,omitempty"`
}

// ML holds the settings of MLCluster and MLInfrastructure.
type ML struct {
	// SourceNamespace holds the Secrets and ConfigMaps that the cluster-scoped kinds name.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	SourceNamespace string `json:"sourceNamespace,omitempty"`

	// HostProvides says, by chart name, which prerequisites the host already
	// runs. An MLCluster that installs into the host leaves those alone.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	HostProvides map[string]bool `json:"hostProvides,omitempty"`

	// Vault is the Vault-compatible store behind the starVault paths.
	// +optional
	Vault Vault `json:"vault,omitzero"`
}

// Vault is a store with a version 2 key-value engine.
type Vault struct {
	// Prefix is the path, as <mount>/data/<folder>, under which specs may read.
	// A namespaced MLCluster may read only under <prefix>/<its namespace>.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[^/]+/data(/[^/]+)+$`
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// Server is the store's URL. Without it, credentials come through the
	// target's own ClusterSecretStore.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^https?://[^\s@]+$`
	// +optional
	Server string `json:"server,omitempty"`

	// TokenSecretName names a Secret, beside those that a spec names, whose key
	// token signs in to the server. The target gets a copy, so each team needs
	// a token that reads its own folder only.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TokenSecretName string `json:"tokenSecretName,omitempty"`

	// ClusterSecretStore is the name of that store in the target.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterSecretStore string `json:"clusterSecretStore,omitempty"`
}
