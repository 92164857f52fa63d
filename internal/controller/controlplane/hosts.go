package controlplane

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// apiHosts lists the API's public names, the current one first.
func apiHosts(spec *infra.ControlPlaneParameters) (all []string) {
	for _, name := range append([]infra.Hostname{infra.Hostname(spec.Host)}, spec.FormerHosts...) {
		if name != "" && !slices.Contains(all, string(name)) {
			all = append(all, string(name))
		}
	}
	return all
}

// askedHosts returns the names that a cluster wants, its API's included, and
// says why it can have no others.
func askedHosts(spec *infra.ControlPlaneParameters, addons []scope.Addon) (asked, refusals []string) {
	var routed []string
	for _, name := range spec.IngressHosts {
		routed = append(routed, string(name))
	}
	for _, addon := range addons {
		routed = append(routed, hostsOf(addon)...)
	}
	slices.Sort(routed)
	for _, name := range slices.Compact(routed) {
		switch {
		case !network.IsHostname(name):
			refusals = append(refusals, fmt.Sprintf("%.64q is not a host name", name))
		case slices.Contains(apiHosts(spec), name):
			refusals = append(refusals, name+" is the name of this cluster's API")
		default:
			asked = append(asked, name)
		}
	}
	return append(asked, apiHosts(spec)...), refusals
}

// observeHosts learns which names the cluster may have.
func (e *external) observeHosts(ctx context.Context, cp scope.ControlPlane, s *snapshot) error {
	addons, err := e.addonsOf(ctx, client.ObjectKeyFromObject(cp))
	if err != nil {
		return err
	}
	if s.asked, s.refusals = askedHosts(s.spec, addons); len(s.asked) > 0 {
		if s.foreignHosts, err = e.foreignHosts(ctx, s); err != nil {
			return err
		}
	}
	s.asked = slices.DeleteFunc(s.asked, func(name string) bool {
		kind, taken := s.foreignHosts[name]
		if taken {
			s.refusals = append(s.refusals, name+" belongs to "+kind+" of the host itself")
		}
		return taken
	})
	if s.claims, err = claims.HostNames.Check(ctx, e.host.Client, s.owner(), s.asked...); err != nil {
		return err
	}
	for _, conflict := range s.claims.Conflicts {
		s.refusals = append(s.refusals, conflict.String())
	}
	return e.observeDraining(ctx, s)
}

// observeDraining keeps the claim to a name for as long as a route serves it,
// or two clusters would get its traffic. The cache may lack a route that was just made.
func (e *external) observeDraining(ctx context.Context, s *snapshot) error {
	if len(s.claims.Released) == 0 {
		return nil
	}
	routes, err := listParts(ctx, e.host.Live, s.place, s.routeKinds()...)
	if err != nil {
		return err
	}
	for _, name := range s.claims.Released {
		if slices.ContainsFunc(routes, func(route client.Object) bool { return slices.Contains(network.HostsOf(route), name) }) {
			s.draining = append(s.draining, name)
		}
	}
	s.claims, err = claims.HostNames.Check(ctx, e.host.Client, s.owner(), slices.Concat(s.asked, s.draining)...)
	return err
}

func (s *snapshot) routeKinds() []partKind {
	if s.gatewayServed {
		return append([]partKind{ingressKind}, gatewayRouteKinds...)
	}
	return []partKind{ingressKind}
}

var notOurs = func() client.MatchingLabelsSelector {
	selector, _ := labels.Parse(names.LabelManagedBy + "!=" + names.ManagedBy) // It is a constant.
	return client.MatchingLabelsSelector{Selector: selector}
}()

// foreignHosts finds the names of routes that Skerry did not make, and that
// therefore have no claim. One that came after the cluster's own route is ignored.
func (e *external) foreignHosts(ctx context.Context, s *snapshot) (map[string]string, error) {
	foreign := map[string]string{}
	for _, name := range network.HostsOf(&s.gateway) {
		// A wildcard listener is how a Gateway is shared, so it takes no name.
		if !network.IsWildcard(name) {
			foreign[name] = "a Gateway listener"
		}
	}
	for _, kind := range s.routeKinds() {
		list, owner := kind.list.DeepCopyObject().(client.ObjectList), "a Gateway route"
		if isIngress(kind.object) {
			owner = "an Ingress"
		}
		if err := e.host.Shared.List(ctx, list, notOurs, client.UnsafeDisableDeepCopy); err != nil {
			return nil, fmt.Errorf("cannot list the host's routes of kind %s: %w", kindOf(kind.object), err)
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			for _, name := range network.HostsOf(item.(client.Object)) {
				foreign[name] = owner
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	for _, name := range append(s.hostsRouted(partAPI), s.hostsRouted(partIngress)...) {
		delete(foreign, name)
	}
	return foreign, nil
}

// hostsRouted lists the names that the routes of one part have now, sorted.
func (s *snapshot) hostsRouted(part string) []string {
	var hosts []string
	for _, object := range s.parts {
		if object.GetLabels()[labelPart] == part {
			hosts = append(hosts, network.HostsOf(object)...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// grantedHosts splits the names that the cluster may route into the API's and the ingress's.
func (s *snapshot) grantedHosts() (api, ingress []string) {
	for _, name := range s.claims.Granted {
		switch {
		case slices.Contains(s.draining, name):
		case slices.Contains(apiHosts(s.spec), name):
			api = append(api, name)
		default:
			ingress = append(ingress, name)
		}
	}
	return api, ingress
}

// spelledOutHosts are the ingress's names, and those in use under its wildcards.
func (s *snapshot) spelledOutHosts() []string {
	inUse := s.hostsRouted(partIngress)
	if s.polled != nil {
		inUse = slices.Clone(s.polled.Hosts)
	}
	inUse = slices.DeleteFunc(inUse, func(name string) bool { return slices.Contains(apiHosts(s.spec), name) || s.foreignHosts[name] != "" })
	_, granted := s.grantedHosts()
	return network.SpellOut(granted, inUse)
}

// backends are the addresses of the ready ingress nodes. While the tenant's API
// is out of reach its nodes may well serve, so those that still exist stay.
func (s *snapshot) backends() []netip.Addr {
	if s.nodesKnown {
		return network.Backends(s.addresses, slices.DeleteFunc(slices.Clone(s.nodes), func(n *corev1.Node) bool { return !network.IsReady(n) }))
	}
	exists := map[netip.Addr]bool{}
	for _, address := range s.addresses {
		exists[address] = true
	}
	for _, object := range s.parts {
		if slice, ok := object.(*discoveryv1.EndpointSlice); ok {
			return slices.DeleteFunc(network.Addresses(slice), func(a netip.Addr) bool { return !exists[a] })
		}
	}
	return nil
}

// addressOf is zero for a VM that cannot take traffic.
func addressOf(vmi *virtv1.VirtualMachineInstance) netip.Addr {
	if !vmi.IsRunning() || vmi.DeletionTimestamp != nil {
		return netip.Addr{}
	}
	for _, nic := range vmi.Status.Interfaces {
		if address, err := netip.ParseAddr(nic.IP); err == nil && nic.Name == virtv1.DefaultPodNetwork().Name {
			return address
		}
	}
	return netip.Addr{}
}
