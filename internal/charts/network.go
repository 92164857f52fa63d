package charts

import (
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// The releases that make a tenant's network.
const (
	gatewayAPI = "gateway-api"
	cilium     = "cilium"
	// CoreDNS is ready once pods run and can find each other.
	CoreDNS = "coredns"
)

// dnsOffset is the place of cluster DNS in the Service range, where kubelets look for it.
const dnsOffset = 10

type ciliumValues struct {
	KubeProxyReplacement bool `json:"kubeProxyReplacement"`
	RollOutPods          bool `json:"rollOutCiliumPods"`
	IPAM                 struct {
		Mode     string `json:"mode"`
		Operator struct {
			PodCIDRs []string `json:"clusterPoolIPv4PodCIDRList"`
		} `json:"operator"`
	} `json:"ipam"`
	Operator struct {
		Replicas    int  `json:"replicas"`
		RollOutPods bool `json:"rollOutPods"`
	} `json:"operator"`
	GatewayAPI struct {
		Toggle
		Class struct {
			// Left to itself, the chart goes by a list of APIs that may be stale.
			Create string `json:"create"`
		} `json:"gatewayClass"`
	} `json:"gatewayAPI"`
}

type coreDNSValues struct {
	Replicas      int    `json:"replicaCount"`
	AppLabel      string `json:"k8sAppLabelOverride"`
	PriorityClass string `json:"priorityClassName"`
	Service       struct {
		Name      string `json:"name"`
		ClusterIP string `json:"clusterIP"`
	} `json:"service"`
	Tolerations []corev1.Toleration `json:"tolerations"`
}

// network adds Cilium and CoreDNS. Neither waits for the other: both install
// with no node present, and their pending pods wake the first one.
func (b *Builder) network(c Cluster) {
	var crds []string
	if c.Spec.Addons.GatewayAPI.Enabled {
		b.gatewayAPI()
		crds = []string{gatewayAPI}
	}

	// Pods restart on a change, or Cilium would not read it.
	v := ciliumValues{KubeProxyReplacement: true, RollOutPods: true}
	v.Operator.RollOutPods = true
	v.Operator.Replicas = 1 // a second one would need a second node
	v.IPAM.Mode = "kubernetes"
	v.IPAM.Operator.PodCIDRs = []string{c.Network.PodCIDR} // for an override of the mode
	v.GatewayAPI.Enabled = c.Spec.Addons.GatewayAPI.Enabled
	v.GatewayAPI.Class.Create = "true"

	r := b.Chart(kubeSystem, cilium, v, crds...)
	r.ValuesOverride = c.Spec.Addons.Cilium.ValuesOverride
	r.ValuesFrom = []infra.AddonValueFrom{
		// With no kube-proxy, the kubernetes Service works only after Cilium does.
		{Path: "k8sServiceHost", Fact: infra.FactAPIHost},
		{Path: "k8sServicePort", Fact: infra.FactAPIPort},
		// The host records the port, so that no lost status or Addon can change it.
		{Path: "tunnelPort", Fact: infra.FactVXLANPort},
	}

	b.coreDNS(c.Network.ServiceCIDR).ValuesOverride = c.Spec.Addons.CoreDNS.ValuesOverride
}

func (b *Builder) gatewayAPI() {
	if b.hasChart(gatewayAPI) {
		b.Chart(kubeSystem, gatewayAPI, nil)
		return
	}
	url := strings.ReplaceAll(b.Catalog.Charts[gatewayAPI].Manifests, "{version}", b.version(gatewayAPI))
	b.fromCatalog(kubeSystem, gatewayAPI).Manifests = &infra.AddonManifests{URL: url}
}

func (b *Builder) coreDNS(serviceCIDR string) *infra.AddonParameters {
	services, err := netip.ParsePrefix(serviceCIDR)
	if err != nil {
		b.Refuse("cannot read the Service range: %w", err)
	}
	address := services.Masked().Addr()
	for range dnsOffset {
		address = address.Next()
	}

	v := coreDNSValues{
		Replicas:      2,
		AppLabel:      "kube-dns",
		PriorityClass: "system-cluster-critical",
		Tolerations:   []corev1.Toleration{{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists}},
	}
	v.Service.Name = "kube-dns"
	v.Service.ClusterIP = address.String()
	return b.Chart(kubeSystem, CoreDNS, v)
}
