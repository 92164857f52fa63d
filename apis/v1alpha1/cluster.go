package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A KubernetesCluster is a team's own cluster: its control plane, workers and addons.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName={kc,skc},categories=skerry
// +kubebuilder:printcolumn:name="VERSION",type="string",JSONPath=".status.version"
// +kubebuilder:printcolumn:name="NODES",type="string",JSONPath=".status.nodes"
// +kubebuilder:printcolumn:name="GPUS",type="integer",JSONPath=".status.gpus"
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.phase"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",JSONPath=".status.message"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.version) || !has(oldSelf.status) || !has(oldSelf.status.version) || (has(oldSelf.spec.version) && oldSelf.spec.version == self.spec.version) || self.spec.version >= oldSelf.status.version || oldSelf.status.version.startsWith(self.spec.version)",messageExpression="'spec.version is below the running ' + oldSelf.status.version + ': a cluster cannot be downgraded, so keep its minor or choose a higher one'"
// +kubebuilder:validation:XValidation:rule="!self.metadata.name.contains('.')",message="metadata.name must be up to 63 lower-case letters, digits and dashes: replace its dots"
type KubernetesCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec KubernetesClusterSpec `json:"spec"`
	// +optional
	Status KubernetesClusterStatus `json:"status,omitzero"`
}

// KubernetesClusterSpec is what a team asks for. An empty one is a valid cluster.
type KubernetesClusterSpec struct {
	// Version is the Kubernetes minor, such as v1.34. Left out, it is the
	// Catalog's default at creation, and does not follow a later default.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^v1[.][0-9]{2}$')",message="must be a minor of the form v1.NN, such as v1.34"
	// +optional
	Version string `json:"version,omitempty"`

	// StorageClass is the host class behind the tenant's persistent volumes.
	// +kubebuilder:default=replicated
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')",message="must be the name of a StorageClass on the host, such as replicated"
	// +optional
	StorageClass string `json:"storageClass,omitempty"`

	// Host is the public name of the tenant API. The default is
	// <name>.<namespace>.<the Catalog's base domain>, or, with no base domain,
	// the Service's address.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == '' || self.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$')",message="must be a lower-case host name with no scheme, port or wildcard, such as k8s.example.com"
	// +optional
	Host string `json:"host,omitempty"`

	// Placement chooses among several hosts. It is read only at creation.
	// +optional
	Placement *Placement `json:"placement,omitempty"`

	// ControlPlane sizes the API and says who may sign in.
	// +kubebuilder:default={}
	// +optional
	ControlPlane ControlPlane `json:"controlPlane,omitzero"`

	// NodeGroups are the workers, by group name.
	// +kubebuilder:default={md0: {minReplicas: 0, maxReplicas: 10, roles: {"ingress-nginx"}}}
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))",message="a group's name must be up to 63 lower-case letters, digits and dashes, such as gpu-workers"
	// +optional
	NodeGroups map[string]infra.NodeGroup `json:"nodeGroups,omitzero"`

	// Addons are the parts that Skerry installs in the tenant.
	// +kubebuilder:default={}
	// +optional
	Addons Addons `json:"addons,omitzero"`

	// Applications are the team's own charts and manifests, by name.
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(name, name.matches('^[a-z0-9]([-a-z0-9]{0,51}[a-z0-9])?$'))",message="an application's name must be up to 53 lower-case letters, digits and dashes, such as kafka"
	// +optional
	Applications map[string]Application `json:"applications,omitempty"`

	// Maintenance says when nodes may be replaced for a change.
	// +optional
	Maintenance infra.Maintenance `json:"maintenance,omitzero"`

	// Hibernation says when the cluster sleeps.
	// +optional
	Hibernation infra.Hibernation `json:"hibernation,omitzero"`

	// Backup says when the cluster is backed up. The default is the Catalog's backups.default.
	// +optional
	Backup *infra.BackupPolicy `json:"backup,omitempty"`

	// RestoreFrom makes the cluster from a backup. It is read only at creation.
	// +optional
	RestoreFrom *infra.RestoreSource `json:"restoreFrom,omitempty"`

	// DeletionProtection has deletion refused while it is true.
	// +kubebuilder:default=false
	// +optional
	DeletionProtection bool `json:"deletionProtection,omitempty"`

	// VolumeRetention says what becomes of the tenant's volumes with the cluster.
	// +kubebuilder:default=Delete
	// +optional
	VolumeRetention infra.VolumeRetention `json:"volumeRetention,omitempty"`

	// TargetNamespace is where a cluster-scoped cluster runs. A claim's cluster
	// runs in the claim's namespace, whatever this says.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cannot change: make another cluster in the other namespace"
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`
}

// Placement chooses a cluster's host.
type Placement struct {
	// HostSelector matches the labels of ClusterProviderConfigs. Of those that
	// match, the host with the most free GPUs and room is chosen.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=16
	HostSelector map[string]string `json:"hostSelector"`
}

// ControlPlane sizes a tenant's API and says who may sign in.
type ControlPlane struct {
	// Replicas is the number of API pods, not of etcd members.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=16
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// APIServer sizes kube-apiserver.
	// +kubebuilder:default={resourcesPreset: large}
	// +optional
	APIServer Component `json:"apiServer,omitzero"`

	// ControllerManager sizes kube-controller-manager.
	// +kubebuilder:default={resourcesPreset: micro}
	// +optional
	ControllerManager Component `json:"controllerManager,omitzero"`

	// Scheduler sizes kube-scheduler.
	// +kubebuilder:default={resourcesPreset: micro}
	// +optional
	Scheduler Component `json:"scheduler,omitzero"`

	// Konnectivity is the tunnel from the API to the workers.
	// +kubebuilder:default={}
	// +optional
	Konnectivity Konnectivity `json:"konnectivity,omitzero"`

	// OIDC lets people sign in through an identity provider.
	// +optional
	OIDC *infra.OIDC `json:"oidc,omitempty"`

	// EncryptSecrets encrypts Secrets in the datastore. It is true for new
	// clusters, and cannot be switched off again.
	// +optional
	EncryptSecrets *bool `json:"encryptSecrets,omitempty"`

	// Audit has the API server log requests on the host, out of reach of the cluster's admins.
	// +optional
	Audit *infra.Audit `json:"audit,omitempty"`

	// AdminKubeconfig publishes the long-lived admin kubeconfig in a Secret. It is
	// true unless it is set to false.
	// +optional
	AdminKubeconfig *bool `json:"adminKubeconfig,omitempty"`
}

// Konnectivity is the tunnel from the API to the workers.
type Konnectivity struct {
	// Server sizes the tunnel's server.
	// +kubebuilder:default={resourcesPreset: micro}
	// +optional
	Server Component `json:"server,omitzero"`
}

// A Component is one container of the control plane.
type Component struct {
	// ResourcesPreset is a named size: nano 250m/128Mi, micro 500m/256Mi, small
	// 1/512Mi, medium 1/1Gi, large 2/2Gi, xlarge 4/4Gi or 2xlarge 8/8Gi.
	// +kubebuilder:validation:Enum=nano;micro;small;medium;large;xlarge;"2xlarge"
	// +optional
	ResourcesPreset string `json:"resourcesPreset,omitempty"`

	// Resources override the preset's CPU or memory, each on its own.
	// +optional
	Resources infra.Resources `json:"resources,omitzero"`
}
