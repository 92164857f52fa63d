package ovh

import "k8s.io/apimachinery/pkg/runtime/schema"

// The fields of provider-ovh's namespaced kinds that Skerry writes. Its own Go
// module would bring Terraform's SDK into the function.

var (
	networkKind  = schema.GroupVersionKind{Group: "network.ovh.m.edixos.io", Version: "v1alpha1", Kind: "PrivateNetwork"}
	subnetKind   = networkKind.GroupVersion().WithKind("Subnet")
	clusterKind  = schema.GroupVersionKind{Group: "kube.ovh.m.edixos.io", Version: "v1alpha1", Kind: "Cluster"}
	nodePoolKind = clusterKind.GroupVersion().WithKind("NodePool")
)

type managed[T any] struct {
	ForProvider T `json:"forProvider"`
	// InitProvider holds what is set at creation and then left to OVHcloud.
	InitProvider     *poolStart `json:"initProvider,omitempty"`
	Policies         []string   `json:"managementPolicies,omitzero"`
	ConnectionSecret *reference `json:"writeConnectionSecretToRef,omitempty"`
}

type reference struct {
	Name string `json:"name"`
}

type network struct {
	Project string   `json:"serviceName"`
	Name    string   `json:"name"`
	Regions []string `json:"regions"`
	VLAN    int      `json:"vlanId"`
}

type subnet struct {
	Project string    `json:"serviceName"`
	Network reference `json:"networkIdRef"`
	Region  string    `json:"region"`
	Range   string    `json:"network"`
	Start   string    `json:"start"`
	End     string    `json:"end"`
	DHCP    bool      `json:"dhcp"`
}

type kube struct {
	Project string    `json:"serviceName"`
	Name    string    `json:"name"`
	Region  string    `json:"region"`
	Version string    `json:"version"`
	Network reference `json:"privateNetworkIdRef"`
	Subnet  reference `json:"nodesSubnetIdRef"`
}

// A nodePool has no template, and so no labels or taints. Terraform demands each
// field of one, and provider-ovh drops those that are empty. So a template would
// need a finalizer, which nothing would take off a Node that is deleted.
type nodePool struct {
	Project        string    `json:"serviceName"`
	Cluster        reference `json:"kubeIdRef"`
	Name           string    `json:"name"`
	Flavor         string    `json:"flavorName"`
	Min            int32     `json:"minNodes"`
	Max            int32     `json:"maxNodes"`
	Autoscale      bool      `json:"autoscale"`
	ScaleDownAfter int64     `json:"autoscalingScaleDownUnneededTimeSeconds"`
	Desired        *int32    `json:"desiredNodes,omitempty"`
}

type poolStart struct {
	Desired int32 `json:"desiredNodes"`
}

type poolObservation struct {
	Desired   int32 `json:"desiredNodes"`
	Available int32 `json:"availableNodes"`
	UpToDate  int32 `json:"upToDateNodes"`
}
