package network

import (
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	virtv1 "kubevirt.io/api/core/v1"

	catalog "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
)

// Isolation limits where the pods of a cluster's VMs may send traffic: to each
// other, their own API, the host's DNS and ingress, and any address that is not
// blocked. Every tenant has such a policy, so none needs one for incoming
// traffic, which would also stop the clients of its load balancers.
func Isolation(meta metav1.ObjectMeta, controlPlane string, site catalog.Isolation) *networkingv1.NetworkPolicy {
	vms := map[string]string{names.LabelControlPlane: controlPlane, virtv1.AppLabel: "virt-launcher"}
	const tcp, udp = corev1.ProtocolTCP, corev1.ProtocolUDP
	egress := []networkingv1.NetworkPolicyEgressRule{
		{To: pods(vms)},
		{
			To:    pods(map[string]string{kamaji.LabelName: controlPlane}),
			Ports: []networkingv1.NetworkPolicyPort{port(tcp, kamaji.APIPort), port(tcp, kamaji.KonnectivityPort)},
		},
		{
			To:    podsAnywhere("k8s-app", "kube-dns"),
			Ports: []networkingv1.NetworkPolicyPort{port(udp, 53), port(tcp, 53)},
		},
		{
			To:    podsAnywhere("app.kubernetes.io/name", "ingress-nginx"),
			Ports: []networkingv1.NetworkPolicyPort{port(tcp, httpPort), port(tcp, httpsPort)},
		},
	}
	if open := everywhereBut(site.BlockedCIDRs); len(open) > 0 {
		egress = append(egress, networkingv1.NetworkPolicyEgressRule{To: open})
	}
	return &networkingv1.NetworkPolicy{
		ObjectMeta: meta,
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: vms},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress:      append(egress, site.Allow...),
		},
	}
}

// everywhereBut leaves out an address family that is blocked as a whole: a rule
// cannot except all of its own range.
func everywhereBut(blocked []string) []networkingv1.NetworkPolicyPeer {
	var peers []networkingv1.NetworkPolicyPeer
	for _, all := range []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")} {
		block, open := &networkingv1.IPBlock{CIDR: all.String()}, true
		for _, text := range blocked {
			if cidr, err := netip.ParsePrefix(text); err == nil && all.Overlaps(cidr) {
				block.Except = append(block.Except, cidr.Masked().String())
				open = open && cidr.Bits() > 0
			}
		}
		if open {
			peers = append(peers, networkingv1.NetworkPolicyPeer{IPBlock: block})
		}
	}
	return peers
}

func pods(labels map[string]string) []networkingv1.NetworkPolicyPeer {
	return []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: labels}}}
}

func podsAnywhere(label, value string) []networkingv1.NetworkPolicyPeer {
	peers := pods(map[string]string{label: value})
	peers[0].NamespaceSelector = &metav1.LabelSelector{}
	return peers
}

func port(protocol corev1.Protocol, number int32) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Protocol: &protocol, Port: new(intstr.FromInt32(number))}
}
