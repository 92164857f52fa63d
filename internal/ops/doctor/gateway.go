package doctor

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

func checkGateway(ctx context.Context, e *exam, want catalogv1.Gateway) (string, error) {
	key, gateway := client.ObjectKey{Namespace: want.Namespace, Name: want.Name}, &gatewayv1.Gateway{}
	name := "the Gateway " + key.String()
	if err := e.List(ctx, &gatewayv1.TLSRouteList{}, client.Limit(1)); absent(err) {
		e.note(Failed, "the host does not serve TLSRoute in "+gatewayv1.GroupVersion.String(), "install Gateway API v1.5 or later")
		return "", nil
	}
	if err := e.Get(ctx, key, gateway); absent(err) {
		e.note(Failed, name+" does not exist", "create it, or fix the Catalog's spec.ingress.gateway")
		return "", nil
	} else if err != nil {
		return "", err
	}
	if !meta.IsStatusConditionTrue(gateway.Status.Conditions, string(gatewayv1.GatewayConditionProgrammed)) {
		e.note(Failed, name+" is not programmed", "see kubectl -n "+key.Namespace+" describe gateway "+key.Name)
	}
	const open = ", whose allowedRoutes admit the teams' namespaces"
	if !hasListener(gateway, want.TLSListener, gatewayv1.TLSProtocolType) {
		e.note(Failed, name+" passes no team's TLS through, so kubeconfigs with a public name fail", "give it a listener with protocol TLS and mode Passthrough"+open)
	}
	if !hasListener(gateway, want.HTTPListener, gatewayv1.HTTPProtocolType) {
		e.note(Warning, name+" serves no team's plain HTTP", "give it a listener with protocol HTTP"+open)
	}
	return name + " is programmed, and admits the teams' routes", nil
}

func hasListener(gateway *gatewayv1.Gateway, name string, protocol gatewayv1.ProtocolType) bool {
	return slices.ContainsFunc(gateway.Spec.Listeners, func(l gatewayv1.Listener) bool {
		endsTLS := l.TLS != nil && ptr.Deref(l.TLS.Mode, "") != gatewayv1.TLSModePassthrough
		shared := l.AllowedRoutes != nil && l.AllowedRoutes.Namespaces != nil &&
			ptr.Deref(l.AllowedRoutes.Namespaces.From, gatewayv1.NamespacesFromSame) != gatewayv1.NamespacesFromSame
		return (name == "" || string(l.Name) == name) && l.Protocol == protocol && !endsTLS && shared
	})
}
