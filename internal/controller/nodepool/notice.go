package nodepool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
)

const (
	// conditionReclaim is a Node's condition, and the reason of its pods' events.
	conditionReclaim = "GPUReclaim"
	// noticeTime bounds the telling, which must not eat into the notice.
	noticeTime = 3 * time.Second
)

// announce tells a reclaimed Node and its pods of the deadline, once.
func (e *external) announce(ctx context.Context, node *corev1.Node, reclaim *sharing.Reclaim) error {
	if slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == conditionReclaim }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, noticeTime)
	defer cancel()
	now := metav1.NewTime(e.Clock.Now())
	message := fmt.Sprintf("Node %s is reclaimed at %s: %s.", node.Name, reclaim.Deadline.UTC().Format(time.RFC3339), reclaim.Cause.Explain())
	e.events.Event(e.resource, event.Normal(event.Reason(rollout.Reclaimed), message))

	var failure error
	for _, pod := range e.evictable[node.Name] {
		_, err := e.tenant.Clientset.CoreV1().Events(pod.Namespace).Create(ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("skerry.%s.reclaim", pod.UID)},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Type:           corev1.EventTypeWarning, Reason: conditionReclaim, Message: message,
			Source:         corev1.EventSource{Component: "skerry"},
			FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}, metav1.CreateOptions{})
		failure = cmp.Or(failure, client.IgnoreAlreadyExists(err))
	}

	var patch struct {
		Status struct {
			Conditions []corev1.NodeCondition `json:"conditions"`
		} `json:"status"`
	}
	patch.Status.Conditions = []corev1.NodeCondition{{
		Type: conditionReclaim, Status: corev1.ConditionTrue, Reason: string(reclaim.Cause), Message: message, LastHeartbeatTime: now, LastTransitionTime: now,
	}}
	encoded, err := json.Marshal(patch)
	if err == nil {
		_, err = e.tenant.Clientset.CoreV1().Nodes().PatchStatus(ctx, node.Name, encoded)
	}
	if err := errors.Join(failure, client.IgnoreNotFound(err)); err != nil {
		return fmt.Errorf("cannot tell Node %s and its pods of the reclaim: %w", node.Name, truncated(err))
	}
	return nil
}

// gracePeriod is how long a pod on a reclaimed node has from its SIGTERM. One with
// GPUs that keeps Kubernetes' default gets all the notice, in which to checkpoint.
func gracePeriod(pod *corev1.Pod, left time.Duration) int64 {
	most := int64(max(left, rollout.StopGrace).Seconds())
	own := ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	if own == corev1.DefaultTerminationGracePeriodSeconds && autoscale.UsesGPUs(pod) {
		return most
	}
	return min(own, most)
}
