package network

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"os/exec"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// PolicyQueue is the netfilter queue in which connections wait for a verdict.
const PolicyQueue = 100

// queueRules let through what a real host serves from pods or from the
// internet, and the sandbox from addresses of its own: DNS, the registry and the
// ingress. With no program reading the queue, the rest is dropped.
const queueRules = `*filter
:POLICIES - [0:0]
-A INPUT -i %[1]s -m conntrack --ctstate NEW -j POLICIES
-A FORWARD -i %[1]s -m conntrack --ctstate NEW -j POLICIES
-A POLICIES -d %[2]s -p udp --dport 53 -j RETURN
-A POLICIES -d %[2]s -p tcp -m multiport --dports 53,5000 -j RETURN
-A POLICIES -d %[3]s -p tcp -m multiport --dports 80,443 -j RETURN
-A POLICIES -j NFQUEUE --queue-num %[4]d
COMMIT
*nat
:SERVICES - [0:0]
-A PREROUTING -i %[1]s -j SERVICES
COMMIT
`

// QueueConnections sends each connection that a real machine opens to
// PolicyQueue. kube-network-policies would do so itself with the queue statement
// of nftables, which some kernels lack (CONFIG_NFT_QUEUE).
func QueueConnections(ctx context.Context) error {
	return restore(ctx, fmt.Sprintf(queueRules, Bridge, Gateway, IngressAddress, PolicyQueue))
}

// TranslateServices rewrites the Service addresses that real machines dial to
// those of the host's pods, as kube-proxy does. A policy then sees the pod, which
// ServeServices would hide from it. QueueConnections must have run.
func TranslateServices(mgr ctrl.Manager) error {
	var applied string
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	return ctrl.NewControllerManagedBy(mgr).Named("service-translation").Watches(&corev1.Service{}, all).Watches(&discoveryv1.EndpointSlice{}, all).
		Complete(reconcile.Func(func(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
			rules, err := serviceRules(ctx, mgr.GetCache())
			if err != nil || rules == applied {
				return ctrl.Result{}, err
			}
			if err = restore(ctx, rules); err == nil {
				applied = rules
			}
			return ctrl.Result{}, err
		}))
}

// serviceRules sends each Service to its first ready endpoint in the
// supervisor's namespace. The pods of one API server share an address there.
func serviceRules(ctx context.Context, reader client.Reader) (string, error) {
	var list corev1.ServiceList
	if err := reader.List(ctx, &list); err != nil {
		return "", err
	}
	var rules []string
	for _, service := range list.Items {
		for _, f := range frontends(&service) {
			from := netip.MustParseAddrPort(f.address)
			for _, to := range (backend{reader, client.ObjectKeyFromObject(&service), f.portName}).endpoints(ctx) {
				if Pods.Contains(to.Addr()) || to.Addr() == Gateway {
					rules = append(rules, fmt.Sprintf("-A SERVICES -d %s -p tcp --dport %d -j DNAT --to-destination %s\n", from.Addr(), from.Port(), to))
					break
				}
			}
		}
	}
	slices.Sort(rules)
	return "*nat\n:SERVICES - [0:0]\n" + strings.Join(rules, "") + "COMMIT\n", nil
}

// restore replaces the chains that the rules declare, and leaves the others.
func restore(ctx context.Context, rules string) error {
	cmd := exec.CommandContext(ctx, "env", "PATH=/usr/sbin:/sbin", "iptables-restore", "--noflush")
	cmd.Stdin = strings.NewReader(rules)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot write iptables rules: %w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}
