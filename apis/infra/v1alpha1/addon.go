package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AddonParameters describe one Helm release in a target cluster. The target is
// the linked ControlPlane, unless kubeconfigSecretRef or host is set.
//
// Addons with the same target, namespace and releaseName share one release,
// which is uninstalled with the last of them. Secrets and ConfigMaps on the host
// are read from the Addon's namespace, or a cluster-scoped one's targetNamespace.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.chart) && has(self.manifests))",message="set chart or manifests, not both"
// +kubebuilder:validation:XValidation:rule="has(self.chart) || !(has(self.values) || has(self.valuesOverride) || has(self.valuesFrom))",message="values need a chart: manifests are applied as they are written"
// +kubebuilder:validation:XValidation:rule="[has(self.controlPlane) || has(self.controlPlaneRef) || has(self.controlPlaneSelector), has(self.kubeconfigSecretRef), has(self.host) && self.host].exists_one(t, t)",message="name exactly one target: a control plane, kubeconfigSecretRef or host"
// +kubebuilder:validation:XValidation:rule="!has(self.minVersion) || !(has(self.kubeconfigSecretRef) || (has(self.host) && self.host))",message="minVersion needs a control plane as the target"
type AddonParameters struct {
	ControlPlaneLink `json:",inline"`

	// ControlPlaneNamespace makes a cluster-scoped Addon look for its control
	// plane among the namespaced ones in this namespace.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	ControlPlaneNamespace string `json:"controlPlaneNamespace,omitempty"`

	// KubeconfigSecretRef targets the cluster of a kubeconfig. The kubeconfig
	// must hold its credentials itself: files and plugins are refused.
	// +optional
	KubeconfigSecretRef *AddonSecretKey `json:"kubeconfigSecretRef,omitempty"`

	// Host targets the host cluster. Only a cluster-scoped Addon may, and only
	// where the Catalog allows it.
	// +optional
	Host bool `json:"host,omitempty"`

	// ReleaseName is the name of the Helm release.
	// +kubebuilder:validation:MaxLength=53
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="releaseName cannot change: create another Addon"
	ReleaseName string `json:"releaseName"`

	// Namespace is the release's namespace in the target. It is created when
	// missing and never deleted.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="namespace cannot change: create another Addon"
	Namespace string `json:"namespace"`

	// NamespaceLabels are set on that namespace, such as its pod security level.
	// +kubebuilder:validation:MaxProperties=16
	// +optional
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`

	// Chart is the chart to install. With neither chart nor manifests, the Addon
	// only provides its secrets, configMaps and trustBundle.
	// +optional
	Chart *AddonChart `json:"chart,omitempty"`

	// Manifests are plain objects to install instead of a chart.
	// +optional
	Manifests *AddonManifests `json:"manifests,omitempty"`

	// Values are merged over the chart's defaults.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ValuesFrom are merged over values, in order.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	ValuesFrom []AddonValueFrom `json:"valuesFrom,omitempty"`

	// ValuesOverride is merged last. It may be nested under the chart's name.
	// Keys that the chart does not know are listed in status.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	ValuesOverride *runtime.RawExtension `json:"valuesOverride,omitempty"`

	// Secrets are written to the target before the release.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Secrets []AddonSecret `json:"secrets,omitempty"`

	// ConfigMaps are copied from the host to the release's namespace before the
	// release.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	ConfigMaps []AddonConfigMap `json:"configMaps,omitempty"`

	// TrustBundle writes the certificates of the Catalog's trust bundle to the
	// release's namespace.
	// +optional
	TrustBundle *AddonTrustBundle `json:"trustBundle,omitempty"`

	// DependsOn lists releases on the same target, each as "name" or
	// "namespace/name", whose Addons must be ready before this one is installed
	// or upgraded.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=117
	// +kubebuilder:validation:items:Pattern=`^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-a-z0-9]*$`
	// +listType=atomic
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`

	// MinVersion holds back an install or upgrade until the control plane runs
	// this Kubernetes minor, such as v1.33.
	// +kubebuilder:validation:MaxLength=8
	// +kubebuilder:validation:Pattern=`^v1\.[0-9]+$`
	// +optional
	MinVersion string `json:"minVersion,omitempty"`

	// Priority orders the Addons that share a release. The highest chooses the
	// chart and wins where values differ; among equals the oldest does.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// Claim makes the Addon change nothing while another holder has the same
	// claim on the target.
	// +optional
	Claim *AddonClaim `json:"claim,omitempty"`

	// KeepOnRemoval lists kinds, such as PersistentVolumeClaim, whose objects stay
	// in the target when the release no longer has them; "*" keeps every kind.
	// Namespaces, CustomResourceDefinitions and generated Secrets always stay.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=atomic
	// +optional
	KeepOnRemoval []string `json:"keepOnRemoval,omitempty"`

	// Timeout bounds one attempt to install, upgrade or uninstall, hooks included.
	// An attempt that runs out is tried again and removes nothing. Five minutes
	// when left out.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="timeout must be between 1s and 1h"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// AddonChart names one version of a chart.
type AddonChart struct {
	// Repository is an https://, http:// or oci:// URL, without the chart's name.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^(https?|oci)://[^\s@]+$`
	Repository string `json:"repository"`

	// Name is the chart's name.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][-A-Za-z0-9_.]*$`
	Name string `json:"name"`

	// Version is an exact version. Ranges are not resolved.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^v?[0-9][-+.0-9A-Za-z]*$`
	Version string `json:"version"`

	// CredentialsSecretName names a host Secret with the keys username and
	// password, and ca.crt for a private authority. Each key is optional.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CredentialsSecretName string `json:"credentialsSecretName,omitempty"`

	// Placeholder marks a chart that only stands in for the real one, so that
	// status says so.
	// +optional
	Placeholder bool `json:"placeholder,omitempty"`
}

// AddonManifests are YAML documents, installed as they are written.
//
// +kubebuilder:validation:XValidation:rule="has(self.inline) != has(self.url)",message="set either inline or url"
// +kubebuilder:validation:XValidation:rule="has(self.url) || !has(self.sha256)",message="sha256 goes with url"
type AddonManifests struct {
	// Inline holds the documents.
	// +kubebuilder:validation:MaxLength=524288
	// +optional
	Inline string `json:"inline,omitempty"`

	// URL is where to download them.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^https?://[^\s@]+$`
	// +optional
	URL string `json:"url,omitempty"`

	// SHA256 is the checksum that the download must have.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	// +optional
	SHA256 string `json:"sha256,omitempty"`
}

// AddonClaim is a name on a target that has one holder at a time.
type AddonClaim struct {
	// Name is what is claimed, such as MLCluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Holder is shown to those who come later. Addons with the same holder share
	// the claim, which ends with the last of them.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Holder string `json:"holder"`
}

// TypePlaceholder is true while an Addon's chart only stands in for the real one.
const TypePlaceholder xpv2.ConditionType = "Placeholder"

// AddonState says where an Addon stands.
type AddonState string

// The states of an Addon.
const (
	// AddonWaiting: for its target, a dependency, a version or a first node.
	AddonWaiting AddonState = "Waiting"
	// AddonApplying: an install, upgrade or repair is under way.
	AddonApplying AddonState = "Applying"
	// AddonStarting: the release is in place and its workloads are not ready yet.
	AddonStarting AddonState = "Starting"
	// AddonReady: the release matches the spec and its workloads are ready.
	AddonReady AddonState = "Ready"
	// AddonFailed: the spec, an input or the chart is at fault. It is tried again.
	AddonFailed AddonState = "Failed"
	// AddonConflict: another holder has the Addon's claim.
	AddonConflict AddonState = "Conflict"
	// AddonRemoving: the release is being uninstalled.
	AddonRemoving AddonState = "Removing"
)

// AddonObservation is what the provider last saw of an Addon's release.
type AddonObservation struct {
	// State is one of Waiting, Applying, Starting, Ready, Failed, Conflict and
	// Removing. The Ready condition gives the reason and the message.
	// +optional
	State AddonState `json:"state,omitempty"`

	// Chart is the installed chart, as name-version.
	// +optional
	Chart string `json:"chart,omitempty"`

	// AppVersion is the version of the application in that chart.
	// +optional
	AppVersion string `json:"appVersion,omitempty"`

	// Revision is the release's revision in the target.
	// +optional
	Revision int32 `json:"revision,omitempty"`

	// Placeholder is true when the chart only stands in for the real one.
	// +optional
	Placeholder bool `json:"placeholder,omitempty"`

	// UnknownValues are keys of valuesOverride that the chart does not know.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	UnknownValues []string `json:"unknownValues,omitempty"`

	// SharedWith names the other Addons that want the same release.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	SharedWith []string `json:"sharedWith,omitempty"`

	// GPUSharing is, as JSON, how the release's MIG and time-slicing ConfigMaps
	// divide a node's GPUs. The autoscaler reads it.
	// +optional
	GPUSharing string `json:"gpuSharing,omitempty"`
}
