package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Conditions of a ControlPlane, beside Ready and Synced.
const (
	// TypeAPIReachable is true while the tenant's API answers the provider.
	TypeAPIReachable xpv2.ConditionType = "APIReachable"
	// TypeHostsOwned is false while another cluster owns a host name that this one asks for.
	TypeHostsOwned xpv2.ConditionType = "HostsOwned"
	// TypeRoutesAccepted is false while the Catalog's Gateway does not serve one of the cluster's routes.
	TypeRoutesAccepted xpv2.ConditionType = "RoutesAccepted"
	// TypeTunnel is false while the API cannot reach the kubelets, so that logs and exec fail.
	TypeTunnel xpv2.ConditionType = "Tunnel"
)

// AnnotationRoutedHosts, on an Addon, lists host names, separated by commas,
// that its ControlPlane routes as if they were among its ingressHosts.
const AnnotationRoutedHosts = "skerry.dev/routed-hosts"

// AnnotationStartAnew, on a cluster or its ControlPlane, accepts a loss. Its
// value is the token that the status names, which is another for each loss.
const AnnotationStartAnew = "skerry.dev/start-anew"

// ControlPlaneParameters describe a tenant's control plane and what it needs on the host.
type ControlPlaneParameters struct {
	// Version is the Kubernetes release to run, such as v1.34.4. A higher minor
	// is reached one minor at a time; another patch waits for maintenance.
	// +kubebuilder:validation:Pattern=`^v1\.[0-9]{1,3}\.[0-9]{1,3}$`
	// +kubebuilder:validation:MaxLength=16
	Version string `json:"version"`

	// Host is the public name of the API. Without it, the API is reached at
	// its Service's address.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Host string `json:"host,omitempty"`

	// FormerHosts are earlier public names of the API. They stay in its
	// certificate and keep their routes, so that older kubeconfigs work.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	FormerHosts []Hostname `json:"formerHosts,omitempty"`

	// Replicas is the number of API pods.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// Components sizes the control plane's containers.
	// +optional
	Components ComponentSizes `json:"components,omitzero"`

	// Network holds the tenant's address ranges.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: make a new cluster for other address ranges"
	Network Network `json:"network"`

	// KubeconfigSecrets are the Secrets, beside this resource, in which the
	// admin kubeconfig is published. One that has another owner is left alone.
	// +kubebuilder:validation:MaxItems=4
	// +listType=atomic
	// +optional
	KubeconfigSecrets []KubeconfigSecret `json:"kubeconfigSecrets,omitempty"`

	// StorageClass is the host class behind the tenant's volumes. Without it
	// the tenant gets none.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	StorageClass string `json:"storageClass,omitempty"`

	// VolumeRetention says what becomes of the tenant's volumes with the cluster.
	// +kubebuilder:default=Delete
	// +optional
	VolumeRetention VolumeRetention `json:"volumeRetention,omitempty"`

	// IngressHosts are routed from the host's ingress to the tenant's ingress nodes.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	IngressHosts []Hostname `json:"ingressHosts,omitempty"`

	// OIDC lets people sign in through an identity provider.
	// +optional
	OIDC *OIDC `json:"oidc,omitempty"`

	// Audit has the API server log requests on the host.
	// +optional
	Audit *Audit `json:"audit,omitempty"`

	// Maintenance says when a new patch version is taken up.
	// +optional
	Maintenance Maintenance `json:"maintenance,omitzero"`

	// Hibernation says when the cluster sleeps.
	// +optional
	Hibernation Hibernation `json:"hibernation,omitzero"`

	// EncryptSecrets encrypts Secrets in the datastore. Once it is in force, it stays so.
	// +optional
	EncryptSecrets bool `json:"encryptSecrets,omitempty"`

	// Backup schedules backups of the cluster that this is part of.
	// +optional
	Backup *BackupPolicy `json:"backup,omitempty"`

	// RestoreFrom fills a control plane that does not exist yet from a backup.
	// +optional
	RestoreFrom *RestoreSource `json:"restoreFrom,omitempty"`
}

// Audit says what the API server logs of each request.
type Audit struct {
	// Level is Metadata, for who did what and when, or Request, which adds the
	// bodies of writes. Those of Secrets and tokens are never logged.
	// +kubebuilder:validation:Enum=Metadata;Request
	// +kubebuilder:default=Metadata
	// +optional
	Level string `json:"level,omitempty"`
}

// ComponentSizes holds each container's limits. One that is left out gets none.
type ComponentSizes struct {
	// APIServer sizes kube-apiserver.
	// +optional
	APIServer *Size `json:"apiServer,omitempty"`
	// ControllerManager sizes kube-controller-manager.
	// +optional
	ControllerManager *Size `json:"controllerManager,omitempty"`
	// Scheduler sizes kube-scheduler.
	// +optional
	Scheduler *Size `json:"scheduler,omitempty"`
	// Konnectivity sizes the Konnectivity server.
	// +optional
	Konnectivity *Size `json:"konnectivity,omitempty"`
}

// Network holds a tenant's address ranges.
type Network struct {
	// PodCIDR is the range of pod addresses.
	// +kubebuilder:validation:MaxLength=43
	PodCIDR string `json:"podCIDR"`
	// ServiceCIDR is the range of Service addresses. Cluster DNS has its tenth.
	// +kubebuilder:validation:MaxLength=43
	ServiceCIDR string `json:"serviceCIDR"`
}

// A KubeconfigSecret is a place where a kubeconfig is published.
type KubeconfigSecret struct {
	// Name of the Secret.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// Key that holds the kubeconfig.
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
	// SecondKey holds the same kubeconfig.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	SecondKey string `json:"secondKey,omitempty"`
	// Optional makes it a warning if the Secret has another owner. Otherwise the control plane is not Ready.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// VolumeRetention says what becomes of volumes when their cluster is deleted.
// +kubebuilder:validation:Enum=Delete;Retain
type VolumeRetention string

// The choices of VolumeRetention.
const (
	VolumeRetentionDelete VolumeRetention = "Delete"
	VolumeRetentionRetain VolumeRetention = "Retain"
)

// ControlPlaneObservation is what runs.
type ControlPlaneObservation struct {
	// Version is the release that the API last ran in full.
	// +optional
	Version string `json:"version,omitempty"`

	// NodeVersion is the release that pools follow. During an upgrade it stays
	// behind for as long as the kubelet skew policy allows.
	// +optional
	NodeVersion string `json:"nodeVersion,omitempty"`

	// Serving is true while the API has a ready pod.
	// +optional
	Serving bool `json:"serving,omitempty"`

	// Endpoint is the URL in the published kubeconfig.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// InternalEndpoint is the address and port at which workers reach the API.
	// +optional
	InternalEndpoint string `json:"internalEndpoint,omitempty"`

	// VXLANPort is the UDP port of the pod network's tunnels, fixed at creation.
	// Without one, the cluster uses Cilium's default, 8472.
	// +optional
	VXLANPort int32 `json:"vxlanPort,omitempty"`

	// CACertHash pins the cluster's CA, in kubeadm's form "sha256:<hex>".
	// +optional
	CACertHash string `json:"caCertHash,omitempty"`

	// ClusterUID is the UID that the cluster's kube-system namespace had when it was first seen.
	// +optional
	ClusterUID string `json:"clusterUID,omitempty"`

	// Lost says what is missing of the cluster: its control plane, its CA or its
	// data. While it is set, nothing of the cluster is changed.
	// +optional
	Lost string `json:"lost,omitempty"`

	// Restore names the ClusterRestore that keeps the cluster asleep.
	// +optional
	Restore string `json:"restore,omitempty"`

	// LastBackup is when the latest good backup was taken.
	// +optional
	LastBackup *metav1.Time `json:"lastBackup,omitempty"`

	// CredentialsSecret is Kamaji's admin kubeconfig Secret on the host.
	// +optional
	CredentialsSecret string `json:"credentialsSecret,omitempty"`

	// CredentialsRevision changes whenever those credentials do.
	// +optional
	CredentialsRevision string `json:"credentialsRevision,omitempty"`

	// KubeconfigSecrets names the Secrets that have been published.
	// +listType=atomic
	// +optional
	KubeconfigSecrets []string `json:"kubeconfigSecrets,omitempty"`

	// RoutedHosts are the host names that reach the tenant's ingress nodes.
	// +listType=atomic
	// +optional
	RoutedHosts []string `json:"routedHosts,omitempty"`

	// CertificatesExpire is the earliest expiry of the cluster's certificates.
	// +optional
	CertificatesExpire *metav1.Time `json:"certificatesExpire,omitempty"`

	// Power says whether the cluster is awake.
	// +optional
	Power PowerState `json:"power,omitempty"`

	// Pending lists the changes that wait for maintenance.
	// +listType=atomic
	// +optional
	Pending []string `json:"pending,omitempty"`

	// Warnings lists what is not being done although the control plane runs.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// WarningDetails are the same warnings, each with a reason code.
	// +listType=atomic
	// +optional
	WarningDetails []Warning `json:"warningDetails,omitempty"`
}
