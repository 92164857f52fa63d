package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ServeServices plays kube-proxy and a load balancer, for TCP: each address of
// each Service leads to its ready endpoints.
func ServeServices(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("services").For(&corev1.Service{}).Complete(&services{
		client:    mgr.GetClient(),
		balancers: NewPool(LoadBalancers),
		listeners: map[client.ObjectKey]map[frontend]net.Listener{},
	})
}

type services struct {
	client    client.Client
	balancers *Pool
	listeners map[client.ObjectKey]map[frontend]net.Listener
}

type frontend struct{ address, portName string }

func (s *services) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	service := &corev1.Service{}
	if err := s.client.Get(ctx, req.NamespacedName, service); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		address, err := s.balancers.Take()
		if err != nil {
			return ctrl.Result{}, err
		}
		service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: address.String()}}
		return ctrl.Result{}, s.client.Status().Update(ctx, service)
	}

	old, current := s.listeners[req.NamespacedName], map[frontend]net.Listener{}
	var failures error
	for _, f := range frontends(service) {
		if listener, ok := old[f]; ok {
			current[f] = listener
			delete(old, f)
		} else if listener, err := net.Listen("tcp", f.address); err != nil {
			failures = errors.Join(failures, err)
		} else {
			current[f] = listener
			go accept(listener, func(conn net.Conn) { forward(conn, backend{s.client, req.NamespacedName, f.portName}) })
		}
	}
	for _, listener := range old {
		_ = listener.Close()
	}
	if s.listeners[req.NamespacedName] = current; len(current) == 0 {
		delete(s.listeners, req.NamespacedName)
	}
	return ctrl.Result{}, failures
}

func frontends(service *corev1.Service) []frontend {
	addresses := []string{service.Spec.ClusterIP}
	for _, balancer := range service.Status.LoadBalancer.Ingress {
		addresses = append(addresses, balancer.IP)
	}
	var all []frontend
	for _, address := range addresses {
		for _, port := range service.Spec.Ports {
			if _, err := netip.ParseAddr(address); err == nil && port.Protocol == corev1.ProtocolTCP {
				all = append(all, frontend{hostPort(address, port.Port), port.Name})
			}
		}
	}
	return all
}

// A backend is one port of a Service.
type backend struct {
	reader   client.Reader
	service  client.ObjectKey
	portName string
}

// endpoints lists those that are ready.
func (b backend) endpoints(ctx context.Context) []netip.AddrPort {
	var slices discoveryv1.EndpointSliceList
	_ = b.reader.List(ctx, &slices, client.InNamespace(b.service.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: b.service.Name})
	var ready []netip.AddrPort
	for _, slice := range slices.Items {
		for _, port := range slice.Ports {
			for _, endpoint := range slice.Endpoints {
				address, err := netip.ParseAddrPort(hostPort(endpoint.Addresses[0], ptr.Deref(port.Port, 0)))
				if err == nil && ptr.Deref(port.Name, "") == b.portName && ptr.Deref(endpoint.Conditions.Ready, true) {
					ready = append(ready, address)
				}
			}
		}
	}
	return ready
}

// dial connects to a ready endpoint, and tries up to attempts of them.
func (b backend) dial(ctx context.Context, attempts int) (net.Conn, error) {
	ready := b.endpoints(ctx)
	err := fmt.Errorf("no endpoint of %s is ready", b.service)
	for _, i := range rand.Perm(len(ready))[:min(attempts, len(ready))] {
		var conn net.Conn
		if conn, err = dialer.DialContext(ctx, "tcp", ready[i].String()); err == nil {
			return conn, nil
		}
	}
	return nil, err
}

var dialer = &net.Dialer{Timeout: 5 * time.Second}

// forward gives a connection one chance, as kube-proxy does.
func forward(conn net.Conn, to backend) {
	defer conn.Close()
	if endpoint, err := to.dial(context.Background(), 1); err == nil {
		splice(conn, endpoint)
	}
}

// splice copies both ways until either side ends, then closes both.
func splice(a, b io.ReadWriteCloser) {
	pump := func(to, from io.ReadWriteCloser) {
		_, _ = io.Copy(to, from)
		_, _ = to.Close(), from.Close()
	}
	go pump(a, b)
	pump(b, a)
}

func accept(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go serve(conn)
	}
}

func hostPort(host string, port int32) string { return net.JoinHostPort(host, strconv.Itoa(int(port))) }

// Forward passes each connection of a listener on to an address, until the listener is closed.
func Forward(listener net.Listener, address string) {
	accept(listener, func(conn net.Conn) {
		if to, err := net.Dial("tcp", address); err == nil {
			splice(conn, to)
		}
		_ = conn.Close()
	})
}
