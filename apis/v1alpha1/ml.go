package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A ClusterRef names a cluster as its team does. It can change only while that
// cluster does not exist.
type ClusterRef struct {
	// Name is the cluster's name, or its claim's.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Namespace is the cluster's namespace.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Kind is needed only where clusters of several kinds have this name.
	// +kubebuilder:validation:Enum=KubernetesCluster;KubernetesClusterClaim;XKubernetesCluster;Kubernetes
	// +optional
	Kind string `json:"kind,omitempty"`
}

// An ObjectName names a Kubernetes object.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
type ObjectName string

// MLPhase sums an MLCluster or MLInfrastructure up in a word.
type MLPhase string

// The phases of an MLCluster or MLInfrastructure.
const (
	// MLPending waits for its cluster, or for the provider's first report.
	MLPending MLPhase = "Pending"
	// MLReconciling is on its way.
	MLReconciling MLPhase = "Reconciling"
	// MLReady has its current spec in force.
	MLReady MLPhase = "Ready"
	// MLError has a refused spec, or a component that needs someone's help.
	MLError MLPhase = "Error"
)

// MLStatus is the status of an MLCluster or MLInfrastructure.
type MLStatus struct {
	// Phase is Pending, Reconciling, Ready or Error.
	// +optional
	Phase MLPhase `json:"phase,omitempty"`

	// Message names what stands in the way of Ready.
	// +optional
	Message string `json:"message,omitempty"`

	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ClusterMissing is true while clusterRef names no cluster, and so can be corrected.
	// +optional
	ClusterMissing bool `json:"clusterMissing,omitempty"`

	// Components has a row for each enabled component and each prerequisite.
	// +listType=atomic
	// +optional
	Components []MLComponentStatus `json:"components,omitempty"`

	// Warnings lists what is not being done, although nothing was refused.
	// +listType=atomic
	// +optional
	Warnings []string `json:"warnings,omitempty"`

	// WarningDetails are the same warnings, each with a reason code.
	// +listType=atomic
	// +optional
	WarningDetails []infra.Warning `json:"warningDetails,omitempty"`
}

// MLComponentStatus is one component's row. It reads like a condition.
type MLComponentStatus struct {
	// Name is the component's field in the spec, or a prerequisite's name.
	Name string `json:"name"`

	// Type is always Ready.
	Type string `json:"type"`

	// Status is True when the component's current spec is in force.
	Status metav1.ConditionStatus `json:"status"`

	// Reason is Ready, Waiting, Applying, Starting, Failed, Conflict,
	// MissingBackend or NotServed.
	Reason string `json:"reason"`

	// Message gives the details.
	// +optional
	Message string `json:"message,omitempty"`

	// URL is the component's web address.
	// +optional
	URL string `json:"url,omitempty"`

	// LoginSecret is, as namespace/name, the Secret in the target that holds the
	// login for that address.
	// +optional
	LoginSecret string `json:"loginSecret,omitempty"`
}
