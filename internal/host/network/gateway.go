package network

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	catalog "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// TLSRoute passes TLS for host through to a Service.
//
// Each route has one host name and one parent, and is named after both. A
// Gateway accepts a route if it serves any of its names, so only then does the
// status speak for each name. A move to another Gateway makes a new route,
// beside the one that serves.
func TLSRoute(meta metav1.ObjectMeta, gateway catalog.Gateway, host, service string, port int32) *gatewayv1.TLSRoute {
	meta.Name = routeName(meta.Name, gateway, gateway.TLSListener, host)
	return &gatewayv1.TLSRoute{ObjectMeta: meta, Spec: gatewayv1.TLSRouteSpec{
		CommonRouteSpec: attachTo(gateway, gateway.TLSListener),
		Hostnames:       []gatewayv1.Hostname{gatewayv1.Hostname(host)},
		Rules:           []gatewayv1.TLSRouteRule{{BackendRefs: []gatewayv1.BackendRef{backendRef(service, port)}}},
	}}
}

// ProxiedGatewayRoutes send HTTP and pass TLS for host to the Service that meta names.
func ProxiedGatewayRoutes(meta metav1.ObjectMeta, gateway catalog.Gateway, host string) []client.Object {
	service := meta.Name
	tls := TLSRoute(meta, gateway, host, service, httpsPort)
	meta.Name = routeName(service, gateway, gateway.HTTPListener, host)
	return []client.Object{tls, &gatewayv1.HTTPRoute{ObjectMeta: meta, Spec: gatewayv1.HTTPRouteSpec{
		CommonRouteSpec: attachTo(gateway, gateway.HTTPListener),
		Hostnames:       []gatewayv1.Hostname{gatewayv1.Hostname(host)},
		Rules:           []gatewayv1.HTTPRouteRule{{BackendRefs: []gatewayv1.HTTPBackendRef{{BackendRef: backendRef(service, httpPort)}}}},
	}}}
}

func routeName(prefix string, gateway catalog.Gateway, listener, host string) string {
	return names.Derive(prefix, prefix, gateway.Namespace, gateway.Name, listener, host)
}

func attachTo(gateway catalog.Gateway, listener string) gatewayv1.CommonRouteSpec {
	parent := gatewayv1.ParentReference{Namespace: new(gatewayv1.Namespace(gateway.Namespace)), Name: gatewayv1.ObjectName(gateway.Name)}
	if listener != "" {
		parent.SectionName = new(gatewayv1.SectionName(listener))
	}
	return gatewayv1.CommonRouteSpec{ParentRefs: []gatewayv1.ParentReference{parent}}
}

func backendRef(service string, port int32) gatewayv1.BackendRef {
	return gatewayv1.BackendRef{BackendObjectReference: gatewayv1.BackendObjectReference{Name: gatewayv1.ObjectName(service), Port: &port}}
}

// GatewayEgress lets VMs reach a Gateway whose pods carry Gateway API's standard label.
func GatewayEgress(gateway catalog.Gateway) networkingv1.NetworkPolicyEgressRule {
	peers := pods(map[string]string{gatewayv1.GatewayNameLabelKey: gateway.Name})
	peers[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: gateway.Namespace}}
	return networkingv1.NetworkPolicyEgressRule{
		To:    peers,
		Ports: []networkingv1.NetworkPolicyPort{port(corev1.ProtocolTCP, httpPort), port(corev1.ProtocolTCP, httpsPort)},
	}
}

// HostsOf lists the names that an Ingress, TLSRoute or HTTPRoute serves, or
// those for which a Gateway ends TLS itself. Other objects have none.
func HostsOf(object client.Object) []string {
	var hostnames []gatewayv1.Hostname
	switch o := object.(type) {
	case *networkingv1.Ingress:
		return Hosts(*o)
	case *gatewayv1.TLSRoute:
		hostnames = o.Spec.Hostnames
	case *gatewayv1.HTTPRoute:
		hostnames = o.Spec.Hostnames
	case *gatewayv1.Gateway:
		for _, listener := range o.Spec.Listeners {
			if listener.Protocol == gatewayv1.HTTPSProtocolType && listener.Hostname != nil {
				hostnames = append(hostnames, *listener.Hostname)
			}
		}
	}
	var hosts []string
	for _, name := range hostnames {
		hosts = append(hosts, string(name))
	}
	return hosts
}

// An Acceptance is what a Gateway's controller says of a route.
type Acceptance struct {
	// Since is when the route was accepted. It is zero if it has not been.
	Since time.Time
	// Problem says why the route is not accepted, or why its backend cannot be used.
	Problem string
}

// AcceptanceOf reads the status of a TLSRoute or HTTPRoute, at its current
// generation. The route is nil if it has not been created yet.
func AcceptanceOf(route client.Object) Acceptance {
	var parents []gatewayv1.RouteParentStatus
	switch r := route.(type) {
	case *gatewayv1.TLSRoute:
		parents = r.Status.Parents
	case *gatewayv1.HTTPRoute:
		parents = r.Status.Parents
	}
	for _, parent := range parents {
		current := slices.DeleteFunc(slices.Clone(parent.Conditions), func(c metav1.Condition) bool { return c.ObservedGeneration != route.GetGeneration() })
		accepted := meta.FindStatusCondition(current, string(gatewayv1.RouteConditionAccepted))
		resolved := meta.FindStatusCondition(current, string(gatewayv1.RouteConditionResolvedRefs))
		switch {
		case accepted == nil:
		case accepted.Status != metav1.ConditionTrue:
			return Acceptance{Problem: "is not accepted: " + explain(accepted)}
		case resolved != nil && resolved.Status == metav1.ConditionFalse:
			return Acceptance{Since: accepted.LastTransitionTime.Time, Problem: "has no backend: " + explain(resolved)}
		default:
			return Acceptance{Since: accepted.LastTransitionTime.Time}
		}
	}
	return Acceptance{Problem: "is not accepted yet: no controller has reported on it"}
}

func explain(c *metav1.Condition) string {
	if c.Message == "" {
		return c.Reason
	}
	return fmt.Sprintf("%s (%.200s)", c.Reason, c.Message)
}
