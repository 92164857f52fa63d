package controlplane

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/claims"
	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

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
		case name == spec.Host:
			refusals = append(refusals, name+" is the name of this cluster's API")
		default:
			asked = append(asked, name)
		}
	}
	if spec.Host != "" {
		asked = append(asked, spec.Host)
	}
	return asked, refusals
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
		if s.foreignHosts[name] {
			s.refusals = append(s.refusals, name+" belongs to an Ingress of the host itself")
		}
		return s.foreignHosts[name]
	})
	if s.claims, err = claims.HostNames.Check(ctx, e.host.Client, s.owner(), s.asked...); err != nil {
		return err
	}
	for _, conflict := range s.claims.Conflicts {
		s.refusals = append(s.refusals, conflict.String())
	}
	return nil
}

// foreignHosts are the names of Ingresses that Skerry did not make, of which
// the ledger knows nothing. One that came after the cluster's route has no say.
func (e *external) foreignHosts(ctx context.Context, s *snapshot) (map[string]bool, error) {
	all := &networkingv1.IngressList{}
	if err := e.host.Shared.List(ctx, all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("cannot list the host's Ingresses: %w", err)
	}
	foreign := map[string]bool{}
	for _, route := range all.Items {
		if route.Labels[names.LabelManagedBy] != names.ManagedBy {
			for _, name := range network.Hosts(route) {
				foreign[name] = true
			}
		}
	}
	for _, name := range append(s.hostsRouted(partAPI), s.hostsRouted(partIngress)...) {
		delete(foreign, name)
	}
	return foreign, nil
}

// hostsRouted lists the names that one of the cluster's routes serves now.
func (s *snapshot) hostsRouted(part string) []string {
	for _, object := range s.parts {
		if route, ok := object.(*networkingv1.Ingress); ok && route.Labels[labelPart] == part {
			return network.Hosts(*route)
		}
	}
	return nil
}

// grantedHosts splits the names that the ledger grants into the API's and the ingress's.
func (s *snapshot) grantedHosts() (api string, ingress []string) {
	for _, name := range s.claims.Granted {
		if name == s.spec.Host {
			api = name
		} else {
			ingress = append(ingress, name)
		}
	}
	return api, ingress
}

// routedHosts are the ingress's names, and those in use under its wildcards.
func (s *snapshot) routedHosts() []string {
	inUse := s.hostsRouted(partIngress)
	if s.survey != nil {
		inUse = slices.Clone(s.survey.Hosts)
	}
	inUse = slices.DeleteFunc(inUse, func(name string) bool { return name == s.spec.Host || s.foreignHosts[name] })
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
