package controlplane

import (
	"fmt"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/network"
)

// routeOverlap is how long an old route outlives the acceptance of its
// replacement. A controller reports that before its proxies have reloaded.
const routeOverlap = 10 * time.Second

// routes are those that the Catalog asks for.
func (l layout) routes() []client.Object {
	gateway := l.site.Ingress.Gateway
	if gateway == nil {
		return l.ingresses()
	}
	var routes []client.Object
	if gateway.KeepIngresses {
		routes = l.ingresses()
	}
	for _, name := range l.apiHosts {
		routes = append(routes, network.TLSRoute(l.meta(partAPI), *gateway, name, l.name, kamaji.APIPort))
	}
	for _, name := range l.routedHosts {
		routes = append(routes, network.ProxiedGatewayRoutes(l.meta(partIngress), *gateway, name)...)
	}
	return routes
}

func (l layout) ingresses() []client.Object {
	var routes []client.Object
	class := l.site.Ingress.ClassName
	if len(l.apiHosts) > 0 {
		routes = append(routes, network.APIRoute(l.meta(partAPI), class, l.apiHosts, l.name, kamaji.APIPort))
	}
	if len(l.spelledOut) > 0 {
		routes = append(routes, network.ProxiedRoute(l.meta(partIngress), class, l.spelledOut))
	}
	return routes
}

// A routePlan moves a cluster's names to the routes that the Catalog asks for,
// and removes an old route only once its replacement serves.
type routePlan struct {
	apply []client.Object
	// keep are old TLSRoutes and HTTPRoutes that stay as they are.
	keep []client.Object
	// problems say why a Gateway does not serve a route.
	problems []string
	// unrouted is true if a name has neither an accepted route nor an old one.
	unrouted bool
}

// summary names the first problem only, as the others usually share its cause.
func (r routePlan) summary() string {
	if len(r.problems) > 1 {
		return fmt.Sprintf("%s (and %d more)", r.problems[0], len(r.problems)-1)
	}
	return r.problems[0]
}

func (p *plan) decideRoutes(s *snapshot, l layout) {
	r := &p.routes
	r.apply = l.routes()
	// waiting has the part of each name whose new routes do not all serve yet.
	waiting := map[string]string{}
	for _, route := range r.apply {
		if !p.checkRoute(s, route) {
			for _, name := range network.HostsOf(route) {
				waiting[name] = route.GetLabels()[labelPart]
			}
		}
	}
	if !s.gatewayServed {
		r.apply = slices.DeleteFunc(r.apply, func(route client.Object) bool { return !isIngress(route) })
	}
	for _, old := range s.parts {
		needed := slices.ContainsFunc(network.HostsOf(old), func(name string) bool { return waiting[name] == old.GetLabels()[labelPart] })
		if !needed || find(r.apply, old) != nil {
			continue
		}
		if ingress, ok := old.(*networkingv1.Ingress); ok {
			// An Ingress has many names, so it still follows the spec. The Catalog may no longer name its class.
			current := find(l.ingresses(), old).(*networkingv1.Ingress)
			current.Spec.IngressClassName = ingress.Spec.IngressClassName
			r.apply = append(r.apply, current)
		} else {
			r.keep = append(r.keep, old)
		}
	}
	if len(r.problems) > 0 {
		p.requeueAt(s.now.Add(retryTaken))
	}
}

// checkRoute reports whether a desired route serves, and notes why not.
func (p *plan) checkRoute(s *snapshot, route client.Object) (serves bool) {
	existing := find(s.parts, route)
	if isIngress(route) {
		// An address is the only sign that a controller has taken up an Ingress. One
		// that is kept beside a Gateway replaces nothing.
		ingress, exists := existing.(*networkingv1.Ingress)
		return s.site.Ingress.Gateway != nil || (exists && len(ingress.Status.LoadBalancer.Ingress) > 0)
	}

	name, acceptance := network.HostsOf(route)[0], network.AcceptanceOf(existing)
	hasEndpoints := p.backends > 0
	if route.GetLabels()[labelPart] == partAPI {
		hasEndpoints = s.tcp != nil && s.tcp.Serving()
	}
	accepted := !acceptance.Since.IsZero()
	if accepted && (acceptance.Problem == "" || !hasEndpoints) {
		from := acceptance.Since.Add(routeOverlap)
		if from.After(s.now) {
			p.requeueAt(from)
		}
		return !from.After(s.now)
	}

	problem := s.gatewayProblem
	if problem == "" {
		problem = fmt.Sprintf("the %s for %s %s", kindOf(route), name, acceptance.Problem)
	}
	if !slices.Contains(p.routes.problems, problem) {
		p.routes.problems = append(p.routes.problems, problem)
	}
	hasOld := slices.ContainsFunc(s.parts, func(old client.Object) bool {
		return (isIngress(old) || (kindOf(old) == kindOf(route) && old.GetName() != route.GetName())) && slices.Contains(network.HostsOf(old), name)
	})
	p.routes.unrouted = p.routes.unrouted || (!accepted && !hasOld)
	return false
}

func isIngress(object client.Object) bool {
	_, is := object.(*networkingv1.Ingress)
	return is
}

func isGatewayRoute(object client.Object) bool {
	return slices.ContainsFunc(gatewayRouteKinds, func(kind partKind) bool { return kindOf(kind.object) == kindOf(object) })
}

// find returns the object that has the kind and name of like, or nil.
func find(objects []client.Object, like client.Object) client.Object {
	if i := slices.IndexFunc(objects, sameAs(like)); i >= 0 {
		return objects[i]
	}
	return nil
}

func sameAs(like client.Object) func(client.Object) bool {
	return func(o client.Object) bool { return kindOf(o) == kindOf(like) && o.GetName() == like.GetName() }
}
