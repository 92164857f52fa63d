package upstream

import (
	"context"
	"encoding/json"
	"net/http"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/hooks"
)

// slowProbes gives control plane pods five minutes to start. Kamaji gives them
// thirty seconds, which suits a host. Here the host and every cluster share one
// machine's cores, and pods that are killed as they start only add to the load.
func slowProbes() hooks.Hook {
	return hooks.Hook{
		Name: "probes.sandbox.skerry.dev", Resource: "pods", Operation: admissionv1.Create, Mutating: true,
		Labels:  map[string]string{"kamaji.clastix.io/component": "deployment"},
		Handler: admission.HandlerFunc(lengthenProbes),
	}
}

func lengthenProbes(_ context.Context, req admission.Request) admission.Response {
	pod := &corev1.Pod{}
	if err := json.Unmarshal(req.Object.Raw, pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	for _, container := range pod.Spec.Containers {
		for _, probe := range []*corev1.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
			if probe != nil {
				probe.TimeoutSeconds = 10
			}
		}
		if probe := container.StartupProbe; probe != nil {
			probe.PeriodSeconds, probe.FailureThreshold = 5, 60
		}
	}
	changed, err := json.Marshal(pod)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, changed)
}
