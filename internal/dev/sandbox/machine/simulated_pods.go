package machine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// playPods starts, ends and removes the pods bound to the node, in the API alone.
func (n *simulatedNode) playPods(ctx context.Context) error {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, 5*time.Second))
	enqueue := func(pod any) {
		if key, err := cache.MetaNamespaceKeyFunc(pod); err == nil {
			queue.Add(key)
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(n.client.CoreV1().RESTClient(), "pods", "", fields.OneTermEqualSelector("spec.nodeName", n.name())),
		ObjectType:    &corev1.Pod{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, pod any) { enqueue(pod) }},
	})
	go informer.RunWithContext(ctx)
	context.AfterFunc(ctx, queue.ShutDown)

	for {
		key, shutDown := queue.Get()
		if shutDown {
			return nil
		}
		item, _, err := store.GetByKey(key)
		if err != nil {
			return fmt.Errorf("cannot read pod %s from the cache: %w", key, err)
		}
		if pod, exists := item.(*corev1.Pod); exists {
			if left, err := n.playPod(ctx, pod.DeepCopy()); err != nil && !apierrors.IsNotFound(err) {
				queue.AddRateLimited(key)
			} else if queue.Forget(key); left > 0 {
				queue.AddAfter(key, left)
			}
		}
		queue.Done(key)
	}
}

// playPod takes the pod one step on, and says how long it has left to run.
func (n *simulatedNode) playPod(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	pods := n.client.CoreV1().Pods(pod.Namespace)
	switch {
	case pod.DeletionTimestamp != nil:
		return 0, pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	case pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed:
		return 0, nil
	case !slices.ContainsFunc(pod.Status.Conditions, isReadyCondition) || pod.Status.StartTime == nil:
		pod.Status.HostIP, pod.Status.HostIPs = n.spec.Address.String(), nil
		setPhase(pod, corev1.PodRunning)
	default:
		duration, ends := runTime(pod)
		if !ends {
			return 0, nil
		}
		if left := duration - time.Since(pod.Status.StartTime.Time); left > 0 {
			return left, nil
		}
		setPhase(pod, corev1.PodSucceeded)
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return 0, err
}

func isReadyCondition(c corev1.PodCondition) bool {
	return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
}

var sleepPattern = regexp.MustCompile(`\bsleep (\d+|inf)`)

// runTime guesses how long a pod would run: for as long as its command
// sleeps. One that is always restarted, or names no command, never ends.
func runTime(pod *corev1.Pod) (duration time.Duration, ends bool) {
	if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		return 0, false
	}
	for _, container := range pod.Spec.Containers {
		command := strings.Join(slices.Concat(container.Command, container.Args), " ")
		if command == "" {
			return 0, false
		}
		if match := sleepPattern.FindStringSubmatch(command); match != nil {
			seconds, err := strconv.ParseInt(match[1], 10, 32)
			if err != nil {
				return 0, false
			}
			duration = max(duration, time.Duration(seconds)*time.Second)
		}
	}
	return duration, true
}

func setPhase(pod *corev1.Pod, phase corev1.PodPhase) {
	status, now, running := &pod.Status, metav1.Now(), phase == corev1.PodRunning
	status.Phase = phase
	if status.StartTime == nil {
		status.StartTime = &now
	}
	ready := corev1.ConditionFalse
	if running {
		ready = corev1.ConditionTrue
	}
	own := []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: now},
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: now},
	}
	status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool {
		return slices.ContainsFunc(own, func(o corev1.PodCondition) bool { return o.Type == c.Type })
	}), own...)

	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}
	if !running {
		state = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *status.StartTime, FinishedAt: now}}
	}
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses,
			corev1.ContainerStatus{Name: container.Name, Image: container.Image, Ready: running, Started: &running, State: state})
	}
}
