package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// ClusterPhase sums a cluster up in a word.
type ClusterPhase string

// The phases of a cluster.
const (
	// ClusterProvisioning has never been Ready.
	ClusterProvisioning ClusterPhase = "Provisioning"
	// ClusterReady has its current spec in force.
	ClusterReady ClusterPhase = "Ready"
	// ClusterUpdating has been Ready, and is on its way back after an edit or a fault.
	ClusterUpdating ClusterPhase = "Updating"
	// ClusterUpgrading is on its way to a higher minor.
	ClusterUpgrading ClusterPhase = "Upgrading"
	// ClusterHibernating is releasing its VMs.
	ClusterHibernating ClusterPhase = "Hibernating"
	// ClusterHibernated sleeps.
	ClusterHibernated ClusterPhase = "Hibernated"
	// ClusterRefused has a spec that the Catalog cannot serve. What ran before still runs.
	ClusterRefused ClusterPhase = "Refused"
	// ClusterRestoring sleeps while a backup is loaded into it.
	ClusterRestoring ClusterPhase = "Restoring"
	// ClusterLost has lost its control plane, its CA or its data. Its VMs and volumes are kept.
	ClusterLost ClusterPhase = "Lost"
)

// TypeAvailable is a cluster's condition that is true while it serves, whether
// or not its current spec is in force.
const TypeAvailable = "Available"

// BackendOVH is the backend of a cluster on OVHcloud's Managed Kubernetes.
const BackendOVH = "OVHcloud"

// KubernetesClusterStatus is what runs, and what it waits for.
type KubernetesClusterStatus struct {
	// Phase is Provisioning, Ready, Updating, Upgrading, Hibernating,
	// Hibernated, Restoring, Refused or Lost.
	// +optional
	Phase ClusterPhase `json:"phase,omitempty"`

	// Reason is a code for what the message says, such as Capacity or Addon.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message names the stage that the cluster waits at.
	// +optional
	Message string `json:"message,omitempty"`

	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Provisioned is true once the cluster has been Ready.
	// +optional
	Provisioned bool `json:"provisioned,omitempty"`

	// Backend is OVHcloud for a cluster that runs there, and otherwise empty.
	// +optional
	Backend string `json:"backend,omitempty"`

	// HostName is the ClusterProviderConfig that spec.placement chose.
	// +optional
	HostName string `json:"hostName,omitempty"`

	// Version is the release that the control plane runs.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	Version string `json:"version,omitempty"`

	// Endpoint is the URL of the tenant API.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// FormerHosts are earlier default names of the API, which still work.
	// Setting spec.host gives them up.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	FormerHosts []infra.Hostname `json:"formerHosts,omitempty"`

	// Network holds the address ranges that the cluster was created with.
	// +optional
	Network infra.Network `json:"network,omitzero"`

	// KubeconfigSecret holds the admin kubeconfig under the key kubeconfig.
	// +optional
	KubeconfigSecret string `json:"kubeconfigSecret,omitempty"`

	// Nodes is ready nodes over desired nodes, such as 2/3.
	// +optional
	Nodes string `json:"nodes,omitempty"`

	// GPUs is the number of GPUs on ready nodes.
	// +optional
	GPUs int32 `json:"gpus"`

	// CertificatesExpire is the earliest expiry of the cluster's certificates.
	// +optional
	CertificatesExpire *metav1.Time `json:"certificatesExpire,omitempty"`

	// LastBackup is when the latest good backup was taken.
	// +optional
	LastBackup *metav1.Time `json:"lastBackup,omitempty"`

	// VolumeRetention is the one in force. Deletion is refused until Retain is.
	// +optional
	VolumeRetention string `json:"volumeRetention,omitempty"`

	// ControlPlane says how far the control plane is.
	// +optional
	ControlPlane Progress `json:"controlPlane,omitzero"`

	// NodeGroups has a row for each group.
	// +listType=atomic
	// +optional
	NodeGroups []NodeGroupStatus `json:"nodeGroups,omitempty"`

	// Addons has a row for each addon and application.
	// +listType=atomic
	// +optional
	Addons []AddonStatus `json:"addons,omitempty"`

	// Pending lists the changes that wait for maintenance.
	// +listType=atomic
	// +optional
	Pending []string `json:"pending,omitempty"`

	// Warnings lists what is not being done, although nothing was refused.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// WarningDetails are the same warnings, each with a reason code.
	// +listType=atomic
	// +optional
	WarningDetails []infra.Warning `json:"warningDetails,omitempty"`
}

// Progress says whether a part has its current spec in force, or why not.
type Progress struct {
	// Ready is true when the part's current spec is in force.
	Ready bool `json:"ready"`

	// Stage is what the part waits for.
	// +optional
	Stage string `json:"stage,omitempty"`

	// Message gives the details.
	// +optional
	Message string `json:"message,omitempty"`
}

// NodeGroupStatus is one node group's row.
type NodeGroupStatus struct {
	// Name of the group.
	Name string `json:"name"`

	Progress `json:",inline"`

	// DesiredNodes is the number of nodes that the group aims for.
	DesiredNodes int32 `json:"desiredNodes"`

	// ReadyNodes is the number of nodes that can run pods.
	ReadyNodes int32 `json:"readyNodes"`

	// UpToDateNodes is the number of nodes that need no replacement.
	UpToDateNodes int32 `json:"upToDateNodes"`

	// GPUs is the number of GPUs on ready nodes.
	// +optional
	GPUs int32 `json:"gpus,omitempty"`
}

// AddonStatus is one addon's or application's row.
type AddonStatus struct {
	// Name of the release.
	Name string `json:"name"`

	Progress `json:",inline"`

	// Version of the chart.
	// +optional
	Version string `json:"version,omitempty"`
}
