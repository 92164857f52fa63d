package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
)

// ServeDNS answers for the host's Services, and for the names that its ingress
// routes. It asks no other server.
func ServeDNS(ctx context.Context, reader client.Reader) error {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(Gateway, 53)))
	if err != nil {
		return fmt.Errorf("cannot start the resolver: %w", err)
	}
	go func() {
		packet := make([]byte, 4096)
		for {
			n, from, err := conn.ReadFromUDP(packet)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(packet[:n]) != nil || len(query.Questions) != 1 {
				continue
			}
			if reply, err := answer(ctx, reader, query).Pack(); err == nil {
				_, _ = conn.WriteToUDP(reply, from)
			}
		}
	}()
	return nil
}

func answer(ctx context.Context, reader client.Reader, query dnsmessage.Message) *dnsmessage.Message {
	question := query.Questions[0]
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionAvailable: true},
		Questions: query.Questions,
	}
	address := resolve(ctx, reader, strings.ToLower(strings.TrimSuffix(question.Name.String(), ".")))
	switch {
	case !address.Is4():
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type == dnsmessage.TypeA:
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 1},
			Body:   &dnsmessage.AResource{A: address.As4()},
		}}
	}
	return reply
}

func resolve(ctx context.Context, reader client.Reader, name string) netip.Addr {
	if labels := strings.Split(strings.TrimSuffix(name, ".cluster.local"), "."); len(labels) == 3 && labels[2] == "svc" {
		return serviceAddress(ctx, reader, client.ObjectKey{Name: labels[0], Namespace: labels[1]})
	} else if len(labels) == 2 {
		// Crossplane calls a function <service>.<namespace>.
		if address := serviceAddress(ctx, reader, client.ObjectKey{Name: labels[0], Namespace: labels[1]}); address.IsValid() {
			return address
		}
	}
	if strings.HasSuffix(name, "."+control.GatewayDomain) {
		return netip.MustParseAddr(control.Gateway)
	}
	if len(routesFor(ctx, reader, name)) > 0 {
		return IngressAddress
	}
	return netip.Addr{}
}

// serviceAddress is the cluster IP or, for a headless Service, an endpoint's.
func serviceAddress(ctx context.Context, reader client.Reader, key client.ObjectKey) netip.Addr {
	service := &corev1.Service{}
	if err := reader.Get(ctx, key, service); err != nil {
		return netip.Addr{}
	}
	if address, err := netip.ParseAddr(service.Spec.ClusterIP); err == nil {
		return address
	}
	for _, port := range service.Spec.Ports {
		for _, endpoint := range (backend{reader, key, port.Name}).endpoints(ctx) {
			return endpoint.Addr()
		}
	}
	return netip.Addr{}
}
