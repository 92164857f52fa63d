// Package v1alpha1 holds what an admin decides for a site: the Catalog, and GPUReservations.
//
// +kubebuilder:object:generate=true
// +groupName=infra.skerry.dev
// +versionName=v1alpha1
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of the Catalog.
var GroupVersion = schema.GroupVersion{Group: "infra.skerry.dev", Version: "v1alpha1"}

const (
	// Kind is the Catalog's kind.
	Kind = "Catalog"
	// Name is the name of the only Catalog.
	Name = "default"
)

// AddToScheme registers this package's kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &Catalog{}, &CatalogList{}, &CatalogRevision{}, &CatalogRevisionList{}, &GPUReservation{}, &GPUReservationList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// A Catalog overlays Skerry's built-in defaults: maps merge by key, and any
// other field that is set replaces the default.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=skerry
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="metadata.name must be default: a host has one Catalog"
type Catalog struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec CatalogSpec `json:"spec"`
}

// CatalogList is a list of Catalogs.
// +kubebuilder:object:root=true
type CatalogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Catalog `json:"items"`
}

// CatalogSpec holds a site's choices.
type CatalogSpec struct {
	// DefaultVersion is the minor of a new cluster that names none.
	// +kubebuilder:validation:Pattern=`^v1\.[0-9]{2}$`
	// +optional
	DefaultVersion string `json:"defaultVersion,omitempty"`

	// Versions are the Kubernetes minors on offer, such as v1.34.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Versions map[string]Version `json:"versions,omitempty"`

	// InstanceTypes are the VM sizes on offer.
	// +kubebuilder:validation:MaxProperties=1024
	// +optional
	InstanceTypes map[string]InstanceType `json:"instanceTypes,omitempty"`

	// GPUs are the models on offer, by the resource name that host nodes advertise.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	GPUs map[string]GPUModel `json:"gpus,omitempty"`

	// GPUTotals caps each namespace's GPUs across all models.
	// +optional
	GPUTotals GPUTotals `json:"gpuTotals,omitzero"`

	// BaseDomain gives each cluster the API name <name>.<namespace>.<baseDomain>.
	// +kubebuilder:validation:MaxLength=125
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	// +optional
	BaseDomain string `json:"baseDomain,omitempty"`

	// Network holds the address ranges of new clusters.
	// +optional
	Network Network `json:"network,omitzero"`

	// Ingress describes the host's ingress controller or Gateway.
	// +optional
	Ingress Ingress `json:"ingress,omitzero"`

	// Isolation says where tenants' VMs may send traffic.
	// +optional
	Isolation Isolation `json:"isolation,omitzero"`

	// Images are those of the controllers behind volumes and load balancers.
	// +optional
	Images Images `json:"images,omitzero"`

	// ControlPlanes says how Kamaji runs control planes here.
	// +optional
	ControlPlanes ControlPlanes `json:"controlPlanes,omitzero"`

	// Nodes holds the timing of workers.
	// +optional
	Nodes Nodes `json:"nodes,omitzero"`

	// Charts say where each of Skerry's charts comes from, by chart name.
	// +kubebuilder:validation:MaxProperties=128
	// +optional
	Charts map[string]Chart `json:"charts,omitempty"`

	// Rollout says how changes of charts, patches and images reach running clusters.
	// +optional
	Rollout Rollout `json:"rollout,omitzero"`

	// Mirror redirects every chart and image.
	// +optional
	Mirror Mirror `json:"mirror,omitzero"`

	// AllowedRepositories are the URL prefixes of the chart repositories that
	// teams may name. Without any, they may name all that have a public address.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	AllowedRepositories []string `json:"allowedRepositories,omitempty"`

	// Monitoring says where the monitoringAgents addon sends to.
	// +optional
	Monitoring Monitoring `json:"monitoring,omitzero"`

	// Backups is the store of ClusterBackups and of the velero addon.
	// +optional
	Backups Backups `json:"backups,omitzero"`

	// TrustBundle selects the site's certificate authorities.
	// +optional
	TrustBundle TrustBundle `json:"trustBundle,omitzero"`

	// ML holds the settings of MLCluster and MLInfrastructure.
	// +optional
	ML ML `json:"ml,omitzero"`

	// OVH holds the settings of clusters on OVHcloud.
	// +optional
	OVH *OVH `json:"ovh,omitempty"`

	// AllowHostAddons lets cluster-scoped Addons install into the host itself.
	// +optional
	AllowHostAddons bool `json:"allowHostAddons,omitempty"`
}
