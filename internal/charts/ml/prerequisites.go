package ml

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/charts"
)

// The trust bundle: its release and ConfigMap, and its place in pods.
const (
	trustBundle = "trust-bundle"
	trustKey    = "cabundle.crt" // KServe reads no other.
	trustFolder = "/etc/skerry/trust"
	trustFile   = trustFolder + "/" + trustKey
)

var (
	trustVolumes = []corev1.Volume{{Name: trustBundle, VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: trustBundle}},
	}}}
	trustMounts = []corev1.VolumeMount{{Name: trustBundle, MountPath: trustFolder, ReadOnly: true}}
)

func bundle() *infra.AddonTrustBundle {
	return &infra.AddonTrustBundle{Name: trustBundle, Key: trustKey, PublicRoots: true}
}

// trustEnv has OpenSSL, Go, Python, boto and Git read the bundle.
func trustEnv() environment {
	env := environment{}
	for _, name := range []string{"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO"} {
		env.set(name, trustFile)
	}
	return env
}

// own qualifies a release of the stack's namespace, as a team's application in
// another may have the same name.
func own(release string) string { return Namespace + "/" + release }

// chart adds a release in the stack's namespace.
func (s *stack) chart(name string, v charts.Settings, after ...[]string) *infra.AddonParameters {
	after = append(after, s.AfterNetwork(), []string{own(trustBundle)})
	return s.Chart(Namespace, name, v, slices.Compact(slices.Sorted(slices.Values(slices.Concat(after...))))...)
}

// need asks for a prerequisite, whose release and namespace have one name, and
// returns what to depend on.
func (s *stack) need(release string) []string {
	if s.hostProvides(release) {
		return nil
	}
	s.needed[release] = true
	return []string{release + "/" + release}
}

func (s *stack) hostProvides(chart string) bool {
	return s.target.isHost() && s.Catalog.ML.HostProvides[chart]
}

// route gives a component its address, and returns what its Ingress depends on.
func (s *stack) route(c *Component, label string) []string {
	c.Host = label + "." + s.spec.BaseDomain
	c.URL = "https://" + c.Host
	if nodes := s.target.Ingress; nodes != nil && !nodes.Possible {
		// A controller with no pod would refuse every Ingress, through its webhook.
		c.Unserved = fmt.Sprintf("%s is not served at %s, as no node group of the cluster has the role %s: add it to a group's roles", c.Name, c.Host, infra.RoleIngress)
		s.Warn("NoIngressNodes", "%s", c.Unserved)
		return nil
	}
	return s.need(charts.IngressNginx)
}

// ingressAnnotations send logins over TLS, and let large files through.
var ingressAnnotations = map[string]string{
	"nginx.ingress.kubernetes.io/force-ssl-redirect": "true",
	"nginx.ingress.kubernetes.io/proxy-body-size":    "0",
}

// prerequisites adds what the components asked for. Where the cluster has the
// same addon, the release is shared and the cluster's settings win.
func (s *stack) prerequisites() {
	const yields = -1
	// Every MLCluster has this release, so that even an empty one holds its target.
	s.component(trustBundle, func(*Component) { s.Release(Namespace, trustBundle).TrustBundle = bundle() })

	if s.needed[sharedFiles] {
		s.component(sharedFiles, s.sharedFiles)
	}
	if s.needed[vaultStore] || s.needed[externalSecrets] {
		s.component(externalSecrets, s.externalSecrets)
	}
	if s.needed[charts.CertManager] {
		s.component(charts.CertManager, func(*Component) { s.CertManager().Priority = yields })
	}
	if s.needed[charts.IngressNginx] {
		wake := s.target.Ingress != nil && s.target.Ingress.Wake
		service := corev1.ServiceTypeClusterIP
		if s.target.Hosted {
			service = corev1.ServiceTypeLoadBalancer // No host routes to it.
		}
		s.component(charts.IngressNginx, func(*Component) { s.Ingress(service, wake).Priority = yields })
	}
}
