package charts

import (
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

const (
	// CertManager is cert-manager's release and namespace.
	CertManager = "cert-manager"

	metricsServer         = "metrics-server"
	verticalPodAutoscaler = "vertical-pod-autoscaler"
	flux                  = "flux2"
)

// AfterNetwork is what a release with pods or hook Jobs depends on. The host,
// whose minor is not known, has a network of its own.
func (b *Builder) AfterNetwork() []string {
	if b.Minor == "" || b.Hosted {
		return nil
	}
	return []string{cilium, CoreDNS}
}

// Evictable are pod annotations for an addon whose local volumes hold nothing
// of value. Without them, its pod would keep an idle node from being removed.
func Evictable() map[string]string {
	return map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}
}

type metricsServerValues struct {
	Args           []string          `json:"args"`
	PodAnnotations map[string]string `json:"podAnnotations"`
}

type vpaPart struct {
	Replicas int    `json:"replicas"`
	Budget   Toggle `json:"podDisruptionBudget"`
}

type vpaValues struct {
	AdmissionController vpaPart `json:"admissionController"`
	Recommender         vpaPart `json:"recommender"`
	Updater             vpaPart `json:"updater"`
}

func (b *Builder) verticalPodAutoscaler(want v1alpha1.Overrides) {
	var metrics []string
	if !b.Hosted {
		// Kubelets that kubeadm joins sign their own serving certificates.
		b.Chart(kubeSystem, metricsServer, metricsServerValues{Args: []string{"--kubelet-insecure-tls"}, PodAnnotations: Evictable()}, b.AfterNetwork()...)
		metrics = []string{metricsServer}
	}

	// The chart's budget of one available pod would block every drain.
	single := vpaPart{Replicas: 1}
	v := vpaValues{AdmissionController: single, Recommender: single, Updater: single}
	b.Chart(kubeSystem, verticalPodAutoscaler, v, metrics...).ValuesOverride = want.ValuesOverride
}

// CertManager adds cert-manager with its CRDs.
func (b *Builder) CertManager() *infra.AddonParameters {
	v := Settings{"crds.enabled": true}
	for _, part := range []string{"", "webhook.", "cainjector.", "startupapicheck."} {
		v[part+"resources"] = Requests("10m", "32Mi")
	}
	return b.Chart(CertManager, CertManager, v, b.AfterNetwork()...)
}

func (b *Builder) flux(want v1alpha1.Overrides) {
	v := Settings{"installCRDs": true}
	for _, controller := range []string{"helm", "imageAutomation", "imageReflection", "kustomize", "notification", "source"} {
		v[controller+"Controller.annotations"] = Evictable()
	}
	b.Chart("flux-system", flux, v, b.AfterNetwork()...).ValuesOverride = want.ValuesOverride
}
