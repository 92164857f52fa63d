package kamaji

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/network"
	api "github.com/skerry-dev/skerry/internal/host/kamaji"
)

// A kubelet runs the pods of control planes. Its requests name a control plane.
type kubelet struct {
	Options
	live      client.Client
	addresses *network.Pool
	wake      chan event.TypedGenericEvent[client.ObjectKey]
	// planes holds each control plane's revisions. Only its own reconcile touches them.
	planes sync.Map
}

// revisions are keyed by the hash of their pod template.
type revisions map[string]*revision

func setupKubelet(mgr ctrl.Manager, live client.Client, o Options) error {
	k := &kubelet{Options: o, live: live, addresses: network.NewPool(network.Pods), wake: make(chan event.TypedGenericEvent[client.ObjectKey])}
	return ctrl.NewControllerManagedBy(mgr).Named("control-plane-pods").
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []ctrl.Request {
			if name := pod.GetLabels()[api.LabelName]; name != "" {
				return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: name}}}
			}
			return nil
		})).
		WatchesRawSource(source.Channel(k.wake, handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, key client.ObjectKey) []ctrl.Request {
			return []ctrl.Request{{NamespacedName: key}}
		}))).
		WithOptions(controllerOptions()).
		Complete(k)
}

func (k *kubelet) Reconcile(ctx context.Context, req ctrl.Request) (result ctrl.Result, err error) {
	key, list := req.NamespacedName, &corev1.PodList{}
	if err := k.live.List(ctx, list, client.InNamespace(key.Namespace), client.MatchingLabels{api.LabelName: key.Name, api.LabelComponent: "deployment"}); err != nil {
		return result, err
	}
	pods := list.Items
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	stored, _ := k.planes.LoadOrStore(key, revisions{})
	running, _ := stored.(revisions)
	k.stopUnused(key, running, pods)

	var leader *revision
	for i := range pods {
		pod := &pods[i]
		rev, startErr := k.revisionOf(ctx, key, running, pod)
		if startErr != nil {
			err = errors.Join(err, startErr, k.report(ctx, pod, corev1.PodStatus{Phase: corev1.PodPending, Message: startErr.Error()}))
			continue
		}
		ready, starting := k.probe(ctx, rev)
		if ready {
			leader = rev
		} else if starting {
			result.RequeueAfter = 250 * time.Millisecond
		}
		err = errors.Join(err, k.report(ctx, pod, rev.podStatus(ready)))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	if leader != nil {
		k.lead(key, leader)
	}
	return result, nil
}

func (k *kubelet) stopUnused(key client.ObjectKey, running revisions, pods []corev1.Pod) {
	if len(pods) == 0 {
		k.Processes.Remove(processes(key))
		k.planes.Delete(key)
	}
	for hash, rev := range running {
		if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return templateHash(&pod) == hash }) {
			k.Processes.Remove(rev.name)
			k.Processes.Remove(rev.tunnelName(key))
			if rev.egress != nil {
				_ = rev.egress.Close()
			}
			k.addresses.Release(rev.Listen.Addr())
			_ = os.RemoveAll(rev.Dir) // What stays goes with the sandbox.
			delete(running, hash)
		}
	}
}

// probe asks a process only until it is first ready, so one that hangs later stays so.
func (k *kubelet) probe(ctx context.Context, rev *revision) (ready, starting bool) {
	running := k.Processes.List(rev.name)
	if len(running) == 0 || running[0].PID == 0 {
		return false, false
	}
	pid := running[0].PID
	if pid != rev.readyPID && rev.Ready(ctx) == nil {
		rev.readyPID = pid
	}
	return pid == rev.readyPID, true
}

func (k *kubelet) report(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	if status.QOSClass = pod.Status.QOSClass; equality.Semantic.DeepEqual(status, pod.Status) {
		return nil
	}
	before := pod.DeepCopy()
	pod.Status = status
	return client.IgnoreNotFound(k.live.Status().Patch(ctx, pod, client.MergeFrom(before)))
}

func templateHash(pod *corev1.Pod) string { return pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] }
