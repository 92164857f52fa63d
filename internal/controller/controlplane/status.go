package controlplane

import (
	"cmp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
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
	if reachable := reachableCondition(s, cp.GetCondition(infra.TypeAPIReachable)); reachable.Reason != "" {
		conditions = append(conditions, reachable)
	}
	for _, c := range conditions {
		cp.SetConditions(c.WithObservedGeneration(cp.GetGeneration()))
	}
	setWarnings(status, warnings(s, p, tunnel)...)
}

// significant is what pools and Addons act on. They wait for a first start to end.
func significant(stored, updated scope.ControlPlane) bool {
	before, after := *stored.Observation(), *updated.Observation()
	after.Warnings, after.WarningDetails, after.Pending = before.Warnings, before.WarningDetails, before.Pending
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
	case power == infra.PowerAwake && slices.Contains([]upgrade.Stage{upgrade.Rolling, upgrade.WaitingForNodes, upgrade.WaitingForAddon}, p.upgrade.Stage):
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

// reachableCondition has no reason until the API has first answered or failed to.
func reachableCondition(s *snapshot, was xpv2.Condition) xpv2.Condition {
	switch {
	case s.polled != nil:
		return condition(infra.TypeAPIReachable, corev1.ConditionTrue, "Answers", "")
	case s.record.power.Hibernating() && was.Reason != "":
		return condition(infra.TypeAPIReachable, corev1.ConditionUnknown, "Hibernated", "")
	case s.outage.Reason != "":
		return condition(infra.TypeAPIReachable, corev1.ConditionFalse, xpv2.ConditionReason(s.outage.Reason), s.outage.Message)
	case !s.access.Serving && was.Status == corev1.ConditionTrue:
		return condition(infra.TypeAPIReachable, corev1.ConditionFalse, "NoReadyPod", "its API has no ready pod")
	}
	return was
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

func condition(kind xpv2.ConditionType, status corev1.ConditionStatus, reason xpv2.ConditionReason, message string) xpv2.Condition {
	return xpv2.Condition{Type: kind, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.Now()}
}
