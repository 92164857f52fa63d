package poller

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/network"
	"github.com/skerry-dev/skerry/internal/planner/hibernation"
	"github.com/skerry-dev/skerry/internal/tenant"
	"github.com/skerry-dev/skerry/internal/tenant/oidc"
)

const (
	// MaxHosts is how many names under a cluster's wildcards get TLS passthrough.
	MaxHosts = 256
	// maxIngresses is how many of a tenant's Ingresses are searched for them.
	maxIngresses = 2000

	probeTimeout = 3 * time.Second
	probedNodes  = 2
	// failureThreshold is how many rounds in a row must fail. A new node is Ready before its agent runs.
	failureThreshold = 2
)

// Tunnel is the state of the way from a tenant's API to its kubelets.
type Tunnel int

// The states of a tunnel.
const (
	TunnelUnknown Tunnel = iota
	TunnelUp
	TunnelDown
)

// An asker puts one question to one tenant, round after round.
type asker struct {
	Question
	tunnel       Tunnel
	failedProbes int
	noBindings   bool
	rewritten    bool
	// fault is why the last round did not reach the API, or nil.
	fault error
}

// ask returns nil if the tenant's API did not answer in full.
func (a *asker) ask(ctx context.Context) *Answer {
	nodes, err := a.Cluster.Nodes()
	if err != nil {
		a.fault = a.Cluster.Fault()
		return nil
	}
	answer := &Answer{}
	if answer.ClusterUID, a.fault = a.Cluster.UID(ctx); a.fault != nil {
		return nil
	}
	if a.Volumes.Host != nil {
		if answer.ClaimsWithoutVolume, err = a.claimsWithoutVolume(ctx); err != nil {
			return nil
		}
	}
	if a.Bindings || !a.noBindings {
		if answer.Bindings, err = oidc.List(ctx, a.Cluster.Clientset); err != nil {
			return nil
		}
		a.noBindings = len(answer.Bindings) == 0
	}
	if len(a.Wildcards) > 0 {
		if answer.Hosts, err = a.hostsInUse(ctx); err != nil {
			return nil
		}
	}
	if a.Webhooks {
		if answer.Blocker, err = hibernation.FindBlocker(ctx, a.Cluster.Clientset); err != nil {
			return nil
		}
	}
	if a.RewriteSecrets && !a.rewritten {
		a.rewritten = a.rewriteSecrets(ctx) == nil
	}
	answer.SecretsRewritten = a.rewritten
	answer.Tunnel = a.probe(ctx, nodes)
	return answer
}

// rewriteSecrets sends an empty patch, on which an API server stores a Secret that is still plain again.
func (a *asker) rewriteSecrets(ctx context.Context) error {
	secrets := a.Cluster.Clientset.CoreV1().Secrets
	_, err := tenant.Each(ctx, secrets(metav1.NamespaceAll).List, "", func(secret *corev1.Secret) error {
		_, err := secrets(secret.Namespace).Patch(ctx, secret.Name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
		return client.IgnoreNotFound(err)
	})
	return err
}

func (a *asker) hostsInUse(ctx context.Context) ([]string, error) {
	routes, err := a.Cluster.Clientset.NetworkingV1().Ingresses(metav1.NamespaceAll).List(ctx, metav1.ListOptions{Limit: maxIngresses})
	if err != nil {
		return nil, err
	}
	hosts := slices.DeleteFunc(network.SpellOut(a.Wildcards, network.Hosts(routes.Items...)), network.IsWildcard)
	return slices.Clone(hosts[:min(len(hosts), MaxHosts)]), nil
}

func (a *asker) probe(ctx context.Context, nodes []*corev1.Node) Tunnel {
	ready := slices.DeleteFunc(nodes, func(n *corev1.Node) bool { return !network.IsReady(n) })
	switch {
	case len(ready) == 0:
		a.tunnel, a.failedProbes = TunnelUnknown, 0
	case slices.ContainsFunc(ready[:min(len(ready), probedNodes)], func(n *corev1.Node) bool { return a.reaches(ctx, n.Name) }):
		a.tunnel, a.failedProbes = TunnelUp, 0
	default:
		if a.failedProbes++; a.failedProbes >= failureThreshold {
			a.tunnel = TunnelDown
		}
	}
	return a.tunnel
}

// reaches takes the way that logs and exec take. A kubelet that refuses the
// API server's certificate breaks them as surely as no answer does.
func (a *asker) reaches(ctx context.Context, node string) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := a.Cluster.Clientset.CoreV1().RESTClient().Get().Resource("nodes").Name(node).SubResource("proxy").Suffix("healthz").Do(ctx).Error()
	status, answered := errors.AsType[*apierrors.StatusError](err)
	return err == nil || (answered && status.Status().Code == http.StatusForbidden)
}
