package network

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	catalog "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

func TestOnlyTheClustersOwnIngressNodesGetTraffic(t *testing.T) {
	vms := map[string]netip.Addr{
		"ingress": netip.MustParseAddr("10.0.0.1"), "leaving": netip.MustParseAddr("10.0.0.2"),
		"plain": netip.MustParseAddr("10.0.0.3"), "stopped": {},
	}
	node := func(name string) *corev1.Node {
		n := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Unschedulable: name == "leaving"}}
		n.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "10.9.9.9"}}
		if name != "plain" {
			n.Labels = map[string]string{IngressRole: ""}
		}
		return n
	}
	for want, nodes := range map[string][]*corev1.Node{
		"[10.0.0.1]": {node("ingress"), node("leaving"), node("plain"), node("stopped"), node("forged")},
		"[10.0.0.2]": {node("leaving"), node("plain")},
		"[]":         {node("forged")},
	} {
		if got := fmt.Sprint(Backends(vms, nodes)); got != want {
			t.Errorf("Backends = %s; want %s", got, want)
		}
	}
}

func TestAWildcardIsSpeltOutForNamesOneLabelBelowIt(t *testing.T) {
	inUse := []string{"a.example.com", "a.example.com", "deep.a.example.com", "example.com", "a.example.org", "A b.example.com", ""}
	if got, want := SpellOut([]string{"*.example.com"}, inUse), []string{"*.example.com", "a.example.com"}; !slices.Equal(got, want) {
		t.Errorf("SpellOut = %v; want %v", got, want)
	}
}

func TestAddressesAndOddWildcardsAreNoHostnames(t *testing.T) {
	for name, want := range map[string]bool{"a.example.com": true, "*.example.com": true, "10.0.0.1": false, "*": false, "a.*.com": false, "": false} {
		if IsHostname(name) != want {
			t.Errorf("IsHostname(%q) = %t", name, !want)
		}
	}
}

func TestIsolationOpensOnlyWhatIsNotBlocked(t *testing.T) {
	extra := networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: "10.1.2.3/32"}}}}
	for want, site := range map[string]catalog.Isolation{
		"[0.0.0.0/0[10.0.0.0/8] ::/0[fc00::/7]]": {BlockedCIDRs: []string{"10.1.0.0/8", "fc00::/7"}},
		"[10.1.2.3/32[]]":                        {BlockedCIDRs: []string{"0.0.0.0/0", "::/0"}, Allow: []networkingv1.NetworkPolicyEgressRule{extra}},
	} {
		var blocks []string
		for _, rule := range Isolation(metav1.ObjectMeta{}, "demo", site).Spec.Egress {
			if len(rule.To) == 0 {
				t.Error("a rule without peers allows every destination")
			}
			for _, peer := range rule.To {
				if peer.IPBlock != nil {
					blocks = append(blocks, peer.IPBlock.CIDR+fmt.Sprint(peer.IPBlock.Except))
				} else if peer.NamespaceSelector != nil && len(rule.Ports) == 0 {
					t.Errorf("every port of %v is open", peer.PodSelector)
				}
			}
		}
		if got := fmt.Sprint(blocks); got != want {
			t.Errorf("open ranges = %s; want %s", got, want)
		}
	}
}
