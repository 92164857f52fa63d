package network

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"runtime"
	"time"

	"github.com/vishvananda/netns"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// ServeEgress stands in for Konnectivity. On a Unix socket, it serves an API
// server's CONNECT requests for its cluster. Kubelets are dialled directly.
// Pods and Services are dialled from one of the cluster's real machines, because
// all clusters use the same ranges for them.
func ServeEgress(socket string, nodes corev1client.NodeInterface) (io.Closer, error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, fmt.Errorf("cannot start the egress proxy: %w", err)
	}
	Serve(listener, connectHandler(func(ctx context.Context, network, address string) (net.Conn, error) {
		if to, err := netip.ParseAddrPort(address); err != nil || Machines.Contains(to.Addr()) {
			return dialer.DialContext(ctx, network, address)
		}
		return dialFromCluster(ctx, nodes, address)
	}))
	return listener, nil
}

// dialFromCluster tries each node in turn: one that has just joined has no routes yet.
func dialFromCluster(ctx context.Context, nodes corev1client.NodeInterface, address string) (net.Conn, error) {
	list, err := nodes.List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil, err
	}
	failures := fmt.Errorf("no real node reaches %s", address)
	for _, node := range list.Items {
		for _, own := range node.Status.Addresses {
			if own.Type != corev1.NodeInternalIP {
				continue
			}
			conn, err := dialFromMachine(ctx, own.Address, address)
			if err == nil {
				return conn, nil
			}
			failures = errors.Join(failures, err)
		}
	}
	return nil, failures
}

// dialFromMachine opens a connection in a machine's network namespace.
func dialFromMachine(ctx context.Context, machine, address string) (conn net.Conn, err error) {
	stored, _ := attached.Load(machine)
	pid, found := stored.(int)
	if !found {
		return nil, fmt.Errorf("%s is not a real machine", machine)
	}
	ns, err := netns.GetFromPid(pid)
	if err != nil {
		return nil, fmt.Errorf("machine %s is off: %w", machine, err)
	}
	defer ns.Close()
	home, err := netns.Get()
	if err != nil {
		return nil, err
	}
	defer home.Close()

	runtime.LockOSThread()
	if err = netns.Set(ns); err == nil {
		from := net.Dialer{Timeout: 2 * time.Second, LocalAddr: &net.TCPAddr{IP: net.ParseIP(machine)}}
		conn, err = from.DialContext(ctx, "tcp", address)
	}
	// A thread that cannot return stays locked, and so ends with its goroutine.
	if netns.Set(home) == nil {
		runtime.UnlockOSThread()
	}
	return conn, err
}
