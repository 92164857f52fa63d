package nodepool

import (
	"context"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/drain"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// overdueSeconds is how long past its grace period a pod may take to go.
const overdueSeconds = 300

// findEvictable notes the pods that keep each retired machine.
func (e *external) findEvictable(ctx context.Context, machines []rollout.Machine) {
	e.evictable = map[string][]corev1.Pod{}
	for _, m := range machines {
		if m.Retirement == nil || m.Deleting || m.Node == nil {
			continue
		}
		helper := drain.Helper{
			Ctx: ctx, Client: e.tenant.Clientset, Out: io.Discard, ErrOut: io.Discard,
			Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, SkipWaitForDeleteTimeoutSeconds: overdueSeconds,
			AdditionalFilters: []drain.PodFilter{skipReturning(m.Retirement.At)},
		}
		found, errs := helper.GetPodsForDeletion(m.Name)
		if len(errs) > 0 {
			// Not knowing is not the same as none.
			m.Node.Pods = []string{"(the tenant does not list them)"}
			continue
		}
		e.evictable[m.Name] = found.Pods()
		for _, pod := range found.Pods() {
			m.Node.Pods = append(m.Node.Pods, pod.Namespace+"/"+pod.Name)
			if runsToCompletion(&pod) {
				m.Node.Jobs = append(m.Node.Jobs, pod.Namespace+"/"+pod.Name)
			}
		}
	}
}

func runsToCompletion(pod *corev1.Pod) bool {
	ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
	return pod.Spec.RestartPolicy != corev1.RestartPolicyAlways && !ended && pod.DeletionTimestamp == nil
}

// skipReturning skips pods that came during the drain and ignore a
// cordon. Evicting them would only bring their successors.
func skipReturning(began time.Time) drain.PodFilter {
	return func(pod corev1.Pod) drain.PodDeleteStatus {
		for _, t := range pod.Spec.Tolerations {
			ignoresCordon := (t.Key == "" || t.Key == corev1.TaintNodeUnschedulable) && (t.Effect == "" || t.Effect == corev1.TaintEffectNoSchedule)
			if ignoresCordon && pod.CreationTimestamp.After(began) {
				return drain.MakePodDeleteStatusSkip()
			}
		}
		return drain.MakePodDeleteStatusOkay()
	}
}

func (e *external) cordon(ctx context.Context, node string) error {
	if e.state.Nodes[node].Spec.Unschedulable {
		return nil
	}
	if err := e.patchNode(ctx, node, []byte(`{"spec":{"unschedulable":true}}`)); err != nil {
		return fmt.Errorf("cannot cordon Node %s: %w", node, err)
	}
	return nil
}

// drain cordons a Node and asks once for each of its pods to go. It does not
// wait: the planner says when to ask again.
func (e *external) drain(ctx context.Context, node string, ignoreBudgets bool) error {
	if err := e.cordon(ctx, node); err != nil {
		return err
	}
	var first error
	reclaim := kubevirt.ReclaimOf(e.state.Fleet.VM(node))
	if reclaim != nil {
		first = e.announce(ctx, e.state.Nodes[node], reclaim)
	}
	for _, pod := range e.evictable[node] {
		if pod.DeletionTimestamp != nil {
			continue
		}
		options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
		if reclaim != nil {
			options.GracePeriodSeconds = new(gracePeriod(&pod, reclaim.Deadline.Sub(e.Clock.Now())))
		}
		err := client.IgnoreNotFound(e.evict(ctx, &pod, options, ignoreBudgets))
		// Too many requests is how a disruption budget says not now.
		if err != nil && !apierrors.IsTooManyRequests(err) && first == nil {
			first = fmt.Errorf("cannot evict pod %s/%s from Node %s: %w", pod.Namespace, pod.Name, node, truncated(err))
		}
	}
	return first
}

func (e *external) evict(ctx context.Context, pod *corev1.Pod, options *metav1.DeleteOptions, ignoreBudgets bool) error {
	core := e.tenant.Clientset.CoreV1()
	if ignoreBudgets {
		return core.Pods(pod.Namespace).Delete(ctx, pod.Name, *options)
	}
	// The typed client would sit out a budget's Retry-After, ten times over.
	return core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{
			TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: options,
		}).MaxRetries(0).Do(ctx).Error()
}
