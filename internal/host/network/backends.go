package network

import (
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// IngressRole labels the tenant's nodes that listen on the ports below.
const IngressRole = "node-role.kubernetes.io/ingress-nginx"

const (
	httpPort  int32 = 80
	httpsPort int32 = 443

	// maxBackends is the most that one EndpointSlice holds.
	maxBackends = 1000
)

// Backends returns the addresses of the VMs that should get ingress traffic.
// Only the host says which VMs are this cluster's and where they are, so a
// tenant cannot redirect traffic by forging a Node.
//
// Cordoned nodes are about to leave, and serve only while no other can.
func Backends(vms map[string]netip.Addr, readyNodes []*corev1.Node) []netip.Addr {
	var open, cordoned []netip.Addr
	for _, node := range readyNodes {
		address := vms[node.Name]
		if _, hasRole := node.Labels[IngressRole]; !hasRole || !address.IsValid() {
			continue
		}
		if node.Spec.Unschedulable {
			cordoned = append(cordoned, address)
		} else {
			open = append(open, address)
		}
	}
	if len(open) == 0 {
		open = cordoned
	}
	slices.SortFunc(open, netip.Addr.Compare)
	return open[:min(len(open), maxBackends)]
}

// IsReady reports whether a node can run pods.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// ProxiedService stands for a tenant's ingress nodes. It has no selector,
// because a VM's pod shows neither its node's roles nor whether it is ready.
func ProxiedService(meta metav1.ObjectMeta) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{
			{Name: "http", Protocol: corev1.ProtocolTCP, Port: httpPort, TargetPort: intstr.FromInt32(httpPort)},
			{Name: "https", Protocol: corev1.ProtocolTCP, Port: httpsPort, TargetPort: intstr.FromInt32(httpsPort)},
		}},
	}
}

// ProxiedEndpoints puts backends, which must not be empty, behind the Service of the same name.
func ProxiedEndpoints(meta metav1.ObjectMeta, backends []netip.Addr) *discoveryv1.EndpointSlice {
	meta.Labels = labels.Merge(meta.Labels, labels.Set{
		discoveryv1.LabelServiceName: meta.Name,
		discoveryv1.LabelManagedBy:   "skerry.dev",
	})
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  meta,
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports: []discoveryv1.EndpointPort{
			{Name: new("http"), Port: new(httpPort)},
			{Name: new("https"), Port: new(httpsPort)},
		},
	}
	if backends[0].Is6() {
		slice.AddressType = discoveryv1.AddressTypeIPv6
	}
	for _, address := range backends {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{address.String()},
			Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
		})
	}
	return slice
}

// Addresses is the reverse of ProxiedEndpoints.
func Addresses(slice *discoveryv1.EndpointSlice) []netip.Addr {
	var backends []netip.Addr
	for _, endpoint := range slice.Endpoints {
		for _, text := range endpoint.Addresses {
			if address, err := netip.ParseAddr(text); err == nil {
				backends = append(backends, address)
			}
		}
	}
	return backends
}
