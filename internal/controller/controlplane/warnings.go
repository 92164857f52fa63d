package controlplane

import (
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
)

func setWarnings(status *infra.ControlPlaneObservation, all ...infra.Warning) {
	status.Warnings, status.WarningDetails = infra.Messages(all), all
}

func warnings(s *snapshot, p *plan, tunnel xpv2.Condition) []infra.Warning {
	var all []infra.Warning
	warn := func(reason, format string, args ...any) { all = append(all, infra.Warnf(reason, format, args...)) }
	if tunnel.Status == corev1.ConditionFalse {
		warn("TunnelDown", tunnelDown)
	}
	if warning := s.site.ExpiryWarning(catalog.Minor(s.spec.Version), s.now); warning != "" {
		warn("VersionExpires", "%s", warning)
	}
	if expiry := s.pki.Expiry; !expiry.Time.IsZero() && expiry.Time.Before(s.now) {
		warn("CertificateExpired", "a certificate in Secret %s has expired: annotate it with %s=''", expiry.Secret, kamaji.AnnotationRotate)
	}
	for _, target := range s.spec.KubeconfigSecrets {
		if target.Optional && slices.Contains(s.takenSecrets, target.Name) {
			warn("KubeconfigNameTaken", "Secret %s has another owner, so it does not hold this cluster's kubeconfig: delete that Secret, or read another", target.Name)
		}
	}
	if s.tcp == nil || s.record.power != infra.PowerAwake || !s.tcp.Settled() {
		return all
	}
	if len(p.routes.problems) > 0 {
		warn("RoutesNotAccepted", "%s", p.routes.summary())
	}
	for _, name := range s.pki.Stale {
		warn("StaleKubeconfig", "the kubeconfig in Secret %s trusts an earlier CA: delete that Secret, and Kamaji issues it anew", name)
	}
	if len(s.hostsRouted(partIngress)) > 0 && p.backends == 0 {
		warn("NoIngressNodes", "no ready node has the role %s, so the routed hosts are not served", infra.RoleIngress)
	}
	for _, helper := range []struct{ part, serves string }{{partStorage, "volumes"}, {partLoadBalancers, "load balancers"}} {
		for _, object := range s.parts {
			if d, ok := object.(*appsv1.Deployment); ok && d.Labels[labelPart] == helper.part && d.Status.AvailableReplicas == 0 {
				warn("HelperDown", "no new %s are made while Deployment %s on the host has no ready pod", helper.serves, d.Name)
			}
		}
	}
	return all
}
