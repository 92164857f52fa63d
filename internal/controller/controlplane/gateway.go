package controlplane

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/scope"
)

// annotationGatewayRoutes marks a TenantControlPlane that may have Gateway API
// routes, so that they are found after the Catalog has lost its Gateway.
const annotationGatewayRoutes = "skerry.dev/gateway-routes"

var gatewayRouteKinds = []partKind{
	{object: &gatewayv1.TLSRoute{}, list: &gatewayv1.TLSRouteList{}},
	{object: &gatewayv1.HTTPRoute{}, list: &gatewayv1.HTTPRouteList{}},
}

// mayHaveGatewayRoutes guards every read of Gateway API's kinds. A host that
// uses none may lack their CRDs, or deny the provider access to them.
func mayHaveGatewayRoutes(site *catalog.Catalog, tcp *kamaji.TenantControlPlane) bool {
	return site.Ingress.Gateway != nil || (tcp != nil && tcp.Annotations[annotationGatewayRoutes] != "")
}

// observeGateway adds the cluster's TLSRoutes and HTTPRoutes to its parts, and reads the Catalog's Gateway.
func (e *external) observeGateway(ctx context.Context, _ scope.ControlPlane, s *snapshot) error {
	if !mayHaveGatewayRoutes(s.site, s.tcp) {
		return nil
	}
	routes, err := listParts(ctx, e.host.Client, s.place, gatewayRouteKinds...)
	if meta.IsNoMatchError(err) {
		s.gatewayProblem = "the host does not serve TLSRoute and HTTPRoute in " + gatewayv1.GroupVersion.String() + ": install Gateway API v1.5 or later"
		return nil
	}
	if err != nil {
		return err
	}
	s.parts, s.gatewayServed = append(s.parts, routes...), true
	if err := e.routeWatch.start(); err != nil || s.site.Ingress.Gateway == nil {
		return err
	}

	key := client.ObjectKey{Namespace: s.site.Ingress.Gateway.Namespace, Name: s.site.Ingress.Gateway.Name}
	switch err := e.host.Shared.Get(ctx, key, &s.gateway); {
	case apierrors.IsNotFound(err):
		s.gatewayProblem = "the Gateway " + key.String() + " does not exist: create it, or fix the Catalog's ingress.gateway"
	case err != nil:
		return fmt.Errorf("cannot read the Gateway %s: %w", key, err)
	}
	return nil
}

// A lazySource holds back its sources until start is first called. A watch of
// a kind that the host lacks would log an error every few seconds.
type lazySource struct {
	sources []source.Source
	start   func() error
}

func (l *lazySource) Start(ctx context.Context, queue setup.Queue) error {
	l.start = sync.OnceValue(func() error {
		for _, s := range l.sources {
			if err := s.Start(ctx, queue); err != nil {
				return fmt.Errorf("cannot watch Gateway API routes: %w", err)
			}
		}
		return nil
	})
	return nil
}

func (*lazySource) String() string { return "Gateway API routes" }
