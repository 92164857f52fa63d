package ml

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/charts"
)

const (
	kserve       = "kserve"
	modelsBucket = "models"
	// modelsAccount is the ServiceAccount with which an InferenceService reads its model.
	modelsAccount = "models"
)

func (s *stack) kubeRay(c *Component) {
	v := charts.Settings{}
	s.volumeless(c, s.spec.KubeRay.MLPlacement).pods(v, "")
	s.Chart("kuberay", "kuberay-operator", v, s.AfterNetwork()...).ValuesOverride = s.spec.KubeRay.ValuesOverride
}

func (s *stack) runsKServe() bool {
	return s.spec.KServe.Enabled && s.lacksBucket(kserve, s.spec.KServe.ExternalS3) == ""
}

func (s *stack) modelsURI() string {
	if external := s.spec.KServe.ExternalS3; external.Enabled {
		return externalBucket(kserve, external).uri()
	}
	return bucket{name: modelsBucket}.uri()
}

func (s *stack) kserve(c *Component) {
	want := s.spec.KServe
	if c.Missing = s.lacksBucket(c.Name, want.ExternalS3); c.Missing != "" {
		return
	}
	user := minIOUser{name: kserve, reads: []string{modelsBucket}}
	if s.runsMLflow() && !s.spec.MLflow.ExternalS3.Enabled {
		user.reads = append(user.reads, mlflow) // to serve a model where a run logged it
	}
	store := s.bucket(c, user, want.ExternalS3)
	s.route(c, "*.models") // Only models have an Ingress, so nothing waits for the controller.
	c.Note = "models in " + Namespace + " read " + store.uri() + " with the ServiceAccount " + modelsAccount

	useHTTPS := "0"
	if store.scheme == "https" {
		useHTTPS = "1"
	}
	v := charts.Settings{
		"kserve.controller.deploymentMode": "Standard", // The default needs Knative.
		"kserve.controller.gateway": charts.Settings{
			"domain": strings.TrimPrefix(c.Host, "*."), "urlScheme": "https",
			"disableIstioVirtualHost": true, "ingressGateway.className": charts.IngressClass,
		},
		"kserve.storage.s3":                    charts.Settings{"endpoint": store.address(), "region": store.region, "useHttps": useHTTPS},
		"kserve.storage.caBundleConfigMapName": trustBundle,
	}
	s.volumeless(c, want.MLPlacement).pods(v, "kserve.controller.")
	s.Mirror(v, map[string]string{
		"kserve.agent.image":   "kserve/agent",
		"kserve.router.image":  "kserve/router",
		"kserve.storage.image": "kserve/storage-initializer",
	})

	const crds, resources = "kserve-crd", "kserve-resources"
	s.Chart(kserve, crds, nil)
	r := s.Chart(kserve, resources, v, slices.Concat(s.AfterNetwork(), s.need(charts.CertManager), []string{kserve + "/" + crds})...)
	r.ValuesOverride, r.TrustBundle = want.ValuesOverride, bundle()
	s.Chart(kserve, "kserve-runtime-configs", charts.Settings{"kserve.servingruntime.enabled": true}, kserve+"/"+resources)

	access := s.Objects(Namespace, "kserve-models", corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: metav1.ObjectMeta{Name: modelsAccount, Annotations: map[string]string{"skerry.dev/storage-uri": store.uri()}},
		Secrets:    []corev1.ObjectReference{{Name: store.secret}},
	})
	access.Secrets, access.DependsOn = store.secrets(), store.after()
}
