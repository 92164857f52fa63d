package kubevirt

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// launcherProfile is the scheduler's profile for launcher pods.
const launcherProfile = "simulated-hosts"

// SchedulerConfig configures the host's kube-scheduler. Its default profile
// keeps other pods off the simulated hosts, which could not run them.
func SchedulerConfig(kubeconfig string) []byte {
	return fmt.Appendf(nil, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 200, burst: 400}
leaderElection: {leaderElect: false}
podMaxBackoffSeconds: 1
profiles:
  - schedulerName: %s
  - schedulerName: default-scheduler
    pluginConfig:
      - name: NodeAffinity
        args:
          addedAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: %s, operator: DoesNotExist}]
`, kubeconfig, launcherProfile, labelReservedFor)
}

// holdGate hides a pod from the scheduler while AnnotationHold is on.
var holdGate = corev1.PodSchedulingGate{Name: AnnotationHold}

// placement prepares a new launcher pod for the scheduler. It confines the pod
// to its namespace's own hosts, if there are any, so that tests do not compete.
type placement struct{ api }

func (p placement) Handle(ctx context.Context, req admission.Request) admission.Response {
	pod, reserved := &corev1.Pod{}, &corev1.NodeList{}
	if err := json.Unmarshal(req.Object.Raw, pod); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if err := p.client.List(ctx, reserved, client.MatchingLabels{labelReservedFor: req.Namespace}); err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	pod.Namespace = req.Namespace
	overrides, err := overridesOf(ctx, p.client, instanceKey(pod))
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}

	owner := ""
	if len(reserved.Items) > 0 {
		owner = req.Namespace
	}
	pod.Spec.SchedulerName = launcherProfile
	pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, labels.Set{labelReservedFor: owner})
	if overrides.on(AnnotationHold) && !slices.Contains(pod.Spec.SchedulingGates, holdGate) {
		pod.Spec.SchedulingGates = append(pod.Spec.SchedulingGates, holdGate)
	}
	placed, err := json.Marshal(pod)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(req.Object.Raw, placed)
}

// hold reports a held pod as one for which no host has room, and hands it to
// the scheduler once it is released.
func (k kubelet) hold(ctx context.Context, pod *corev1.Pod, overrides overrides) error {
	gate := slices.Index(pod.Spec.SchedulingGates, holdGate)
	switch {
	case gate < 0:
		return nil
	case overrides.on(AnnotationHold):
		setPodCondition(pod, corev1.PodCondition{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "0/0 nodes are available: the sandbox holds this VM back",
		})
		return nil
	}
	pod.Spec.SchedulingGates = slices.Delete(pod.Spec.SchedulingGates, gate, gate+1)
	return k.client.Update(ctx, pod)
}
