// Package v1alpha1 holds Cozystack's Kubernetes kind, with the fields of all its
// releases up to 1.6 and of its main branch.
//
// A type here embeds Skerry's, and declares the fields that Cozystack adds or
// reads differently. Those shadow Skerry's, in Go as in the generated schema.
//
// +kubebuilder:object:generate=true
// +groupName=apps.cozystack.io
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	skerry "github.com/skerry-dev/skerry/apis/v1alpha1"
)

// Group is the API group of this package's kind.
const Group = "apps.cozystack.io"

// A Kubernetes is a cluster in the words of Cozystack. Beside its own fields, it
// has all those of a KubernetesCluster.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=kuberneteses
type Kubernetes struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KubernetesSpec `json:"spec"`
	// +kubebuilder:validation:Schemaless
	// +optional
	Status skerry.KubernetesClusterStatus `json:"status,omitzero"`
}

// KubernetesSpec is what a team asks for. An empty one is a valid cluster.
type KubernetesSpec struct {
	// +kubebuilder:validation:Schemaless
	skerry.KubernetesClusterSpec `json:",inline"`

	// StorageClass is the host class behind the tenant's persistent volumes. Empty means replicated.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == '' || self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="must be the name of a StorageClass on the host, such as replicated"
	// +optional
	StorageClass string `json:"storageClass,omitempty"`

	// ControlPlane sizes the API and says who may sign in.
	// +optional
	ControlPlane ControlPlane `json:"controlPlane,omitzero"`

	// KamajiControlPlane sizes the components that controlPlane leaves at their defaults. It is Cozystack 0.30's spelling.
	// +optional
	KamajiControlPlane KamajiControlPlane `json:"kamajiControlPlane,omitzero"`

	// NodeGroups are the workers, by group name. Without any, there is the group md0.
	// +optional
	NodeGroups map[string]NodeGroup `json:"nodeGroups,omitzero"`

	// NodeHealthCheck says when the failed nodes of every group are replaced.
	// +optional
	NodeHealthCheck NodeHealthCheck `json:"nodeHealthCheck,omitzero"`

	// MaxNodeProvisionTime is how long a new VM has to join, unless its nodeStartupTimeout is shorter.
	// +optional
	MaxNodeProvisionTime Duration `json:"maxNodeProvisionTime,omitempty"`

	// Addons are the parts that Skerry installs in the tenant.
	// +optional
	Addons Addons `json:"addons,omitzero"`

	// OIDC is accepted while it is off. Use controlPlane.oidc.
	// +optional
	OIDC OIDC `json:"oidc,omitzero"`

	// Talos is Cozystack's node image. Nodes boot the Catalog's instead.
	// +optional
	Talos Talos `json:"talos,omitzero"`

	// Images are those of Cozystack's helpers, which Skerry does not run.
	// +optional
	Images Images `json:"images,omitzero"`

	// UseCustomSecretForPatchContainerd is accepted while it is false.
	// +kubebuilder:validation:XValidation:rule="!self",message="is not supported: remove it, and write containerd's files with write_files in each node group's cloudInit"
	// +optional
	UseCustomSecretForPatchContainerd bool `json:"useCustomSecretForPatchContainerd,omitempty"`
}

// Addons are the parts that Skerry installs in a tenant.
type Addons struct {
	// +kubebuilder:validation:Schemaless
	skerry.Addons `json:",inline"`

	// HAMi is accepted while it is off.
	// +kubebuilder:validation:XValidation:rule="!self.enabled",message="HAMi is not offered: set enabled to false, and share GPUs with an MLInfrastructure's timeSlicing or mig, or add its chart under spec.applications"
	// +optional
	HAMi skerry.OptionalAddon `json:"hami,omitzero"`

	// Ouroboros is accepted while it is off.
	// +kubebuilder:validation:XValidation:rule="!self.enabled",message="ouroboros is not offered: set enabled to false, and add its chart under spec.applications if the ingress uses the PROXY protocol"
	// +optional
	Ouroboros skerry.OptionalAddon `json:"ouroboros,omitzero"`
}

// OIDC is Cozystack's way to let people sign in.
type OIDC struct {
	// Mode must be None.
	// +kubebuilder:validation:Enum=None;System;CustomConfig
	// +kubebuilder:validation:XValidation:rule="self == 'None'",message="only None is supported: write spec.controlPlane.oidc instead, with the provider's issuerURL and clientID, and give roles to its groups in place of users"
	// +optional
	Mode string `json:"mode,omitempty"`

	// CustomConfig is not read while the mode is None.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	CustomConfig *runtime.RawExtension `json:"customConfig,omitempty"`

	// Users are not read while the mode is None.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:pruning:PreserveUnknownFields
	// +listType=atomic
	// +optional
	Users []runtime.RawExtension `json:"users,omitempty"`
}

// Talos describes Cozystack's node image.
type Talos struct {
	// Version is not carried over.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Version string `json:"version,omitempty"`

	// SchematicID must be Cozystack's default, which adds nothing to the image.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	SchematicID string `json:"schematicID,omitempty"`

	// ImageFactoryURL is not carried over.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	ImageFactoryURL string `json:"imageFactoryURL,omitempty"`

	// InstallerRepository is not carried over.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	InstallerRepository string `json:"installerRepository,omitempty"`

	// RegistryMirrors must be empty.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	RegistryMirrors map[string]runtime.RawExtension `json:"registryMirrors,omitempty"`
}

// Images are those of Cozystack's helpers.
type Images struct {
	// Kubectl is not carried over.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Kubectl string `json:"kubectl,omitempty"`

	// TalosCSRSigner is not carried over.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	TalosCSRSigner string `json:"talosCsrSigner,omitempty"`

	// WaitForKubeconfig is not carried over.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	WaitForKubeconfig string `json:"waitForKubeconfig,omitempty"`
}
