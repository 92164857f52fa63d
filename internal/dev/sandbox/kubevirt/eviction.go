package kubevirt

import (
	"context"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// evictionGuard turns the eviction of a launcher pod into what its instance's
// strategy asks for.
type evictionGuard struct{ client client.Client }

func (e evictionGuard) Handle(ctx context.Context, req admission.Request) admission.Response {
	pod, vmi := &corev1.Pod{}, &virtv1.VirtualMachineInstance{}
	if err := e.client.Get(ctx, client.ObjectKey{Namespace: req.Namespace, Name: req.Name}, pod); err != nil || !isLauncher(pod) || hasEnded(pod) {
		return admission.Allowed("")
	}
	if err := e.client.Get(ctx, instanceKey(pod), vmi); err != nil {
		return tryLater("cannot get the instance: %v", err)
	}
	switch strategy := evictionStrategy(vmi); {
	case strategy == virtv1.EvictionStrategyNone, strategy == virtv1.EvictionStrategyLiveMigrateIfPossible && !vmi.IsMigratable():
		return admission.Allowed("")
	case strategy == virtv1.EvictionStrategyLiveMigrate && !vmi.IsMigratable():
		return tryLater("VMI %s must migrate, and cannot", vmi.Name)
	case vmi.Status.NodeName == pod.Spec.NodeName && (req.DryRun == nil || !*req.DryRun):
		// Under the lock, so that an instance that has just left is not marked.
		vmi.Status.EvacuationNodeName = pod.Spec.NodeName
		if err := e.client.Update(ctx, vmi); err != nil {
			return tryLater("cannot mark the instance: %v", err)
		}
	}
	return tryLater("Eviction triggered evacuation of VMI \"%s/%s\"", vmi.Namespace, vmi.Name)
}

func tryLater(format string, args ...any) admission.Response {
	return admission.Errored(http.StatusTooManyRequests, fmt.Errorf(format, args...))
}

func evictionStrategy(vmi *virtv1.VirtualMachineInstance) virtv1.EvictionStrategy {
	if vmi.Spec.EvictionStrategy == nil {
		return virtv1.EvictionStrategyNone
	}
	return *vmi.Spec.EvictionStrategy
}

// Drain cordons a host and evicts its pods until none is left, as kubectl
// drain does, but asks again sooner.
func Drain(ctx context.Context, cfg *rest.Config, host string) error {
	clientset, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return fmt.Errorf("cannot create a client: %w", err)
	}
	core := clientset.CoreV1()
	if _, err := core.Nodes().Patch(ctx, host, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("cannot cordon %s: %w", host, err)
	}
	err = wait.PollUntilContextCancel(ctx, retryInterval, true, func(ctx context.Context) (bool, error) {
		pods, err := core.Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + host})
		if err != nil {
			return false, err
		}
		for _, pod := range pods.Items {
			err := core.Pods(pod.Namespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}})
			if client.IgnoreNotFound(err) != nil && !apierrors.IsTooManyRequests(err) {
				return false, err
			}
		}
		return len(pods.Items) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("cannot drain %s: %w", host, err)
	}
	return nil
}
