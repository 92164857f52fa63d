package kamaji

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// seed writes what Kamaji puts in a tenant.
func (r *reconciler) seed(ctx context.Context, tcp *api.TenantControlPlane, ca pki.Pair) error {
	n := tcp.Spec.NetworkProfile
	patch, err := json.Marshal(tcp.Spec.Kubernetes.Kubelet.ConfigurationJSONPatches)
	if err != nil {
		return err
	}
	join := kube.Join{
		Endpoint: tcp.Status.ControlPlaneEndpoint, CACert: ca.Cert, Name: tcp.Name, Version: tcp.Spec.Kubernetes.Version,
		PodCIDR: strings.Join(n.PodCIDRs, ","), ServiceCIDR: strings.Join(n.ServiceCIDRs, ","),
		Domain: n.ClusterDomain, DNS: n.DNSServiceIPs[0], KubeletPatch: patch,
	}
	sum := checksum(join, tcp.Spec.Addons)
	if last, _ := r.seeded.Load(tcp.UID); last == sum {
		return nil
	}

	admin, err := ca.Issue(kube.Admin)
	if err != nil {
		return err
	}
	tenant, err := client.New(&rest.Config{
		Host: fmt.Sprintf("https://%s.%s.svc:%d", tcp.Name, tcp.Namespace, n.Port), QPS: -1, Timeout: 20 * time.Second,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca.Cert, CertData: admin.Cert, KeyData: admin.Key},
	}, client.Options{})
	if err != nil {
		return err
	}
	if err := join.Publish(ctx, tenant); err != nil {
		return err
	}
	if tunnel := tcp.Spec.Addons.Konnectivity; tunnel != nil {
		if err := tenant.Create(ctx, agents(tunnel.Agent)); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("cannot create the Konnectivity agents: %w", err)
		}
	}
	r.seeded.Store(tcp.UID, sum)
	return nil
}

// agents are scheduled as Konnectivity's are, and then only sleep.
func agents(agent api.KonnectivityAgent) *appsv1.DaemonSet {
	const name = "konnectivity-agent"
	selector := map[string]string{"k8s-app": name}
	if len(agent.Tolerations) == 0 {
		agent.Tolerations = []corev1.Toleration{{Key: "CriticalAddonsOnly", Operator: corev1.TolerationOpExists}}
	}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name},
		Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: selector},
				Spec: corev1.PodSpec{
					PriorityClassName:             "system-cluster-critical",
					Tolerations:                   agent.Tolerations,
					TerminationGracePeriodSeconds: new(int64(0)),
					Containers:                    []corev1.Container{{Name: name, Image: "docker.io/library/busybox:stable", Command: []string{"sleep", "2147483647"}}},
				},
			},
		},
	}
}
