// Package network builds the host objects that decide how traffic reaches a
// tenant, and where the tenant's VMs may send it.
//
// Routes are Gateway API's, or Ingresses for an ingress-nginx that runs with --enable-ssl-passthrough.
package network

import (
	"net/netip"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

const nginx = "nginx.ingress.kubernetes.io/"

// APIRoute passes TLS for hosts through to a control plane's Service.
func APIRoute(meta metav1.ObjectMeta, class string, hosts []string, service string, port int32) *networkingv1.Ingress {
	meta.Annotations = map[string]string{
		nginx + "ssl-passthrough":  "true",
		nginx + "backend-protocol": "HTTPS",
	}
	return route(meta, class, hosts, path("/", service, port))
}

// ProxiedRoute sends HTTP and passes TLS for hosts to the Service of the same name.
//
// ingress-nginx gives passthrough to the path "/" and plain HTTP to the longest
// path that matches. A second path that matches everything thus separates the
// two, with no need for configuration snippets.
func ProxiedRoute(meta metav1.ObjectMeta, class string, hosts []string) *networkingv1.Ingress {
	meta.Annotations = map[string]string{
		nginx + "ssl-passthrough": "true",
		nginx + "use-regex":       "true",
		// Redirects and body limits are the tenant's to choose.
		nginx + "ssl-redirect":    "false",
		nginx + "proxy-body-size": "0",
	}
	return route(meta, class, hosts, path("/", meta.Name, httpsPort), path("/.*", meta.Name, httpPort))
}

// IsHostname reports whether an Ingress can serve host, which may be a wildcard.
func IsHostname(host string) bool {
	_, notAddress := netip.ParseAddr(host)
	return notAddress != nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) == 0
}

// IsWildcard reports whether host stands for any one label under a domain.
func IsWildcard(host string) bool { return strings.HasPrefix(host, "*.") }

// SpellOut adds to hosts each name in use that one of their wildcards covers,
// since ingress-nginx passes TLS through only for exact names.
func SpellOut(hosts, inUse []string) []string {
	all := slices.Clone(hosts)
	for _, name := range inUse {
		if _, domain, _ := strings.Cut(name, "."); slices.Contains(hosts, "*."+domain) && IsHostname(name) {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// Hosts lists the names that routes serve.
func Hosts(routes ...networkingv1.Ingress) []string {
	var hosts []string
	for _, route := range routes {
		for _, rule := range route.Spec.Rules {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}

func route(meta metav1.ObjectMeta, class string, hosts []string, paths ...networkingv1.HTTPIngressPath) *networkingv1.Ingress {
	ingress := &networkingv1.Ingress{ObjectMeta: meta}
	if class != "" {
		ingress.Spec.IngressClassName = &class
	}
	for _, host := range hosts {
		ingress.Spec.Rules = append(ingress.Spec.Rules, networkingv1.IngressRule{
			Host:             host,
			IngressRuleValue: networkingv1.IngressRuleValue{HTTP: &networkingv1.HTTPIngressRuleValue{Paths: paths}},
		})
	}
	return ingress
}

func path(pattern, service string, port int32) networkingv1.HTTPIngressPath {
	return networkingv1.HTTPIngressPath{
		Path:     pattern,
		PathType: new(networkingv1.PathTypeImplementationSpecific),
		Backend: networkingv1.IngressBackend{
			Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Number: port}},
		},
	}
}
