package controlplane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/planner/upgrade"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant/poller"
)

// firstStart holds from the first report until the API serves, so it is written once.
const firstStart = "Kamaji is starting its API"

const tunnelDown = "the API cannot reach the kubelets, so logs, exec, port-forward and webhooks fail: check the konnectivity-agent pods in kube-system"

// report writes the status. Pools act on it, so it holds what has been
// recorded on the host, never what is only planned.
func report(cp scope.ControlPlane, s *snapshot, p *plan) {
	status := cp.Observation()
	if s.tcp != nil {
		status.Version = s.tcp.Status.Kubernetes.Version.Version
		status.NodeVersion, status.Power = s.record.nodeVersion, s.record.power
		status.VXLANPort = s.record.vxlanPort
	}
	status.ClusterUID, status.Lost = string(s.identity.Cluster), s.lost
	status.Serving = status.Serving && s.tcp != nil
	status.Restore, status.LastBackup = s.restore, nil
	if last := s.backups.LastGood(); last != nil {
		status.LastBackup = last.Status.Taken.DeepCopy()
	}
	status.CertificatesExpire = nil
	if expiry := s.pki.Expiry.Time; !expiry.IsZero() {
		status.CertificatesExpire = &metav1.Time{Time: expiry}
	}
	status.KubeconfigSecrets = nil
	for _, secret := range s.published {
		status.KubeconfigSecrets = append(status.KubeconfigSecrets, secret.GetName())
	}
	slices.Sort(status.KubeconfigSecrets)
	status.RoutedHosts, status.Pending = s.hostsRouted(partIngress), p.pending

	ready := xpv2.Available()
	was := cp.GetCondition(xpv2.TypeReady)
	if message := waitsFor(s, p, was.Status == corev1.ConditionTrue && was.ObservedGeneration == cp.GetGeneration()); message != "" {
		ready = condition(xpv2.TypeReady, corev1.ConditionFalse, infra.StageControlPlane, message)
	}
	tunnel := tunnelCondition(s, cp.GetCondition(infra.TypeTunnel))
	conditions := []xpv2.Condition{ready, hostsCondition(s), tunnel}
	if s.site.Ingress.Gateway != nil || cp.GetCondition(infra.TypeRoutesAccepted).Reason != "" {
		conditions = append(conditions, routesCondition(s, p))
	}
	if s.spec.Backup != nil || s.backups.LastFinished() != nil || cp.GetCondition(infra.TypeBackedUp).Reason != "" {
		conditions = append(conditions, backedUpCondition(s))
	}
	for _, c := range conditions {
		cp.SetConditions(c.WithObservedGeneration(cp.GetGeneration()))
	}
	status.Warnings = warnings(s, p, tunnel)
}

// significant is what pools and Addons act on. They wait for a first start to end.
func significant(stored, updated scope.ControlPlane) bool {
	before, after := *stored.Observation(), *updated.Observation()
	after.Warnings, after.Pending = before.Warnings, before.Pending
	starting := after.Lost == before.Lost && before.Version == "" && after.Version == "" && !after.Serving && !after.Power.Hibernating()
	return !starting && !equality.Semantic.DeepEqual(before, after)
}

// waitsFor says what keeps the spec from being in force, or returns "".
// wasReady spares a provider that has just started from doubting every cluster.
func waitsFor(s *snapshot, p *plan, wasReady bool) string {
	power := s.record.power
	switch {
	case len(p.obstacles) > 0:
		return strings.Join(p.obstacles, "; ")
	case s.tcp == nil:
		return firstStart
	case s.tcp.DeletionTimestamp != nil:
		return "its TenantControlPlane was deleted, and is made anew once Kamaji has let go of it"
	case power == infra.PowerFallingAsleep:
		return "it sleeps once its VMs are gone"
	case power == infra.PowerWaking:
		return "it is waking"
	case power == infra.PowerAwake && (p.upgrade.Stage == upgrade.Rolling || p.upgrade.Stage == upgrade.WaitingForNodes):
		return p.upgrade.Message
	case !s.tcp.Settled():
		return kamajiProgress(s.tcp)
	case s.pki.Fault != nil && (power == infra.PowerAwake || s.access.CredentialsSecret != ""):
		return s.pki.Fault.Error()
	case !p.inForce() && (!wasReady || p.record != s.record):
		// At the same generation, backends and credentials follow the cluster without unsettling it.
		return "its new spec is being applied"
	case power == infra.PowerAwake && s.record.encryption != kamaji.EncryptionOff && s.record.encryption != kamaji.EncryptionDone:
		return "its Secrets are being encrypted"
	case p.routes.unrouted:
		return p.routes.summary()
	case power == infra.PowerAwake && s.spec.OIDC != nil && s.polled == nil && !wasReady:
		return "it waits for the tenant's API, to bind controlPlane.oidc.groups"
	}
	return ""
}

func kamajiProgress(tcp *kamaji.TenantControlPlane) string {
	for _, c := range tcp.Status.Kubernetes.Deployment.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			// The refusal names a pod, whose name differs at each try.
			_, cause, _ := strings.Cut(c.Message, "forbidden: ")
			return "the host refuses its pods: " + cmp.Or(cause, c.Reason)
		}
	}
	switch {
	case tcp.Status.Kubernetes.Version.Version == "":
		return firstStart
	case tcp.Status.Kubernetes.Version.Status == kamaji.StateNotReady:
		return "its API has no ready pod"
	default:
		return "Kamaji is rolling its pods"
	}
}

func hostsCondition(s *snapshot) xpv2.Condition {
	switch {
	case len(s.refusals) > 0:
		return condition(infra.TypeHostsOwned, corev1.ConditionFalse, "Refused", strings.Join(s.refusals, "; "))
	case !s.claims.Recorded:
		return condition(infra.TypeHostsOwned, corev1.ConditionUnknown, "Claiming", "")
	default:
		return condition(infra.TypeHostsOwned, corev1.ConditionTrue, "Granted", "")
	}
}

func routesCondition(s *snapshot, p *plan) xpv2.Condition {
	switch {
	case s.site.Ingress.Gateway == nil:
		return condition(infra.TypeRoutesAccepted, corev1.ConditionUnknown, "NoGateway", "")
	case len(p.routes.problems) > 0:
		return condition(infra.TypeRoutesAccepted, corev1.ConditionFalse, "NotAccepted", p.routes.summary())
	default:
		return condition(infra.TypeRoutesAccepted, corev1.ConditionTrue, "Accepted", "")
	}
}

func tunnelCondition(s *snapshot, was xpv2.Condition) xpv2.Condition {
	switch {
	case len(s.kubelets) == 0:
		return condition(infra.TypeTunnel, corev1.ConditionUnknown, "NoNodes", "")
	case s.polled != nil && s.polled.Tunnel == poller.TunnelUp:
		return condition(infra.TypeTunnel, corev1.ConditionTrue, "Connected", "")
	case s.polled != nil && s.polled.Tunnel == poller.TunnelDown:
		return condition(infra.TypeTunnel, corev1.ConditionFalse, "Broken", tunnelDown)
	case was.Reason == "":
		return condition(infra.TypeTunnel, corev1.ConditionUnknown, "NoNodes", "")
	default:
		return was
	}
}

func warnings(s *snapshot, p *plan, tunnel xpv2.Condition) []string {
	var all []string
	if tunnel.Status == corev1.ConditionFalse {
		all = append(all, tunnelDown)
	}
	if warning := s.site.ExpiryWarning(catalog.Minor(s.spec.Version), s.now); warning != "" {
		all = append(all, warning)
	}
	if expiry := s.pki.Expiry; !expiry.Time.IsZero() && expiry.Time.Before(s.now) {
		all = append(all, fmt.Sprintf("a certificate in Secret %s has expired: annotate it with %s=''", expiry.Secret, kamaji.AnnotationRotate))
	}
	if s.tcp == nil || s.record.power != infra.PowerAwake || !s.tcp.Settled() {
		return all
	}
	if len(p.routes.problems) > 0 {
		all = append(all, p.routes.summary())
	}
	for _, name := range s.pki.Stale {
		all = append(all, "the kubeconfig in Secret "+name+" trusts an earlier CA: delete that Secret, and Kamaji issues it anew")
	}
	if len(s.hostsRouted(partIngress)) > 0 && p.backends == 0 {
		all = append(all, "no ready node has the role "+string(infra.RoleIngress)+", so the routed hosts are not served")
	}
	for _, helper := range []struct{ part, serves string }{{partStorage, "volumes"}, {partLoadBalancers, "load balancers"}} {
		for _, object := range s.parts {
			if d, ok := object.(*appsv1.Deployment); ok && d.Labels[labelPart] == helper.part && d.Status.AvailableReplicas == 0 {
				all = append(all, fmt.Sprintf("no new %s are made while Deployment %s on the host has no ready pod", helper.serves, d.Name))
			}
		}
	}
	return all
}

func condition(kind xpv2.ConditionType, status corev1.ConditionStatus, reason xpv2.ConditionReason, message string) xpv2.Condition {
	return xpv2.Condition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
}
