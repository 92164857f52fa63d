package kubevirt

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const instanceFinalizer = "kubevirt.io/foregroundDeleteVirtualMachine"

// instanceController gives each instance its launcher pod, and a second one
// when it must migrate.
type instanceController struct{ api }

func (r instanceController) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("kubevirt-instance").
		For(&virtv1.VirtualMachineInstance{}).Owns(&corev1.Pod{}).
		WithOptions(controllerOptions()).Complete(r)
}

func (r instanceController) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	vmi := &virtv1.VirtualMachineInstance{}
	if err := r.cache.Get(ctx, req.NamespacedName, vmi); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if vmi.DeletionTimestamp != nil {
		return outcome(0, r.finalize(ctx, vmi))
	}
	pods, err := launchersOf(ctx, r.cache, vmi)
	if err != nil || vmi.IsFinal() {
		return outcome(0, err)
	}

	before := vmi.DeepCopy()
	again, err := r.advance(ctx, vmi, pods)
	if err == nil && !equality.Semantic.DeepEqual(before, vmi) {
		err = r.client.Update(ctx, vmi)
	}
	return outcome(again, err)
}

func (r instanceController) advance(ctx context.Context, vmi *virtv1.VirtualMachineInstance, pods []corev1.Pod) (time.Duration, error) {
	if len(pods) == 0 && vmi.IsUnprocessed() {
		err := r.launch(ctx, vmi)
		setPending(vmi, err)
		if err != nil {
			return 2 * retryInterval, nil //nolint:nilerr // It is in the status, and quotas and settings change.
		}
		return 0, nil
	}

	// The guest is in the newest pod that runs.
	current := 0
	for i, pod := range pods {
		if pod.Status.Phase == corev1.PodRunning {
			current = i
		}
	}
	if len(pods) == 0 || pods[current].DeletionTimestamp != nil || hasEnded(&pods[current]) {
		setFailed(vmi)
		return 0, nil
	}
	follow(vmi, &pods[current])
	if err := r.deleteAll(ctx, pods[:current]); err != nil || !vmi.IsRunning() {
		return 0, err
	}
	if current < len(pods)-1 {
		setMigrating(vmi, &pods[len(pods)-1])
	}
	again, err := r.attachVolumes(ctx, vmi)
	if err == nil && current == len(pods)-1 && mustMigrate(vmi) && r.launch(ctx, vmi) != nil {
		// A quota holds a migration back, since both pods count.
		again = 2 * retryInterval
	}
	return again, err
}

func mustMigrate(vmi *virtv1.VirtualMachineInstance) bool {
	return vmi.IsMarkedForEviction() && evictionStrategy(vmi) != virtv1.EvictionStrategyExternal && vmi.IsMigratable()
}

func (r instanceController) launch(ctx context.Context, vmi *virtv1.VirtualMachineInstance) error {
	config, err := settings(ctx, r.cache)
	if err != nil {
		return err
	}
	quotas := &corev1.ResourceQuotaList{}
	if err := r.cache.List(ctx, quotas, client.InNamespace(vmi.Namespace)); err != nil {
		return err
	}
	pod, err := launcher(vmi, config, quotas.Items)
	if err != nil {
		return fmt.Errorf("failed to render launch manifest: %w", err)
	}
	// A second creation would be charged to the quota before it is refused.
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(pod), &corev1.Pod{}); err == nil {
		return nil
	}
	if err := r.client.Create(ctx, pod); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("failed to create virtual machine pod: %w", err)
	}
	return nil
}

func (r instanceController) finalize(ctx context.Context, vmi *virtv1.VirtualMachineInstance) error {
	pods, err := launchersOf(ctx, r.client, vmi)
	if err != nil {
		return err
	}
	if len(pods) == 0 && controllerutil.RemoveFinalizer(vmi, instanceFinalizer) {
		return r.client.Update(ctx, vmi)
	}
	return r.deleteAll(ctx, pods)
}

func (r instanceController) deleteAll(ctx context.Context, pods []corev1.Pod) error {
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			if err := r.client.Delete(ctx, &pod); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return nil
}

// launchersOf lists an instance's pods, oldest first.
func launchersOf(ctx context.Context, reader client.Reader, vmi *virtv1.VirtualMachineInstance) ([]corev1.Pod, error) {
	pods := &corev1.PodList{}
	err := reader.List(ctx, pods, client.InNamespace(vmi.Namespace), client.MatchingLabels{virtv1.CreatedByLabel: string(vmi.UID)})
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int { return ordinal(a.ObjectMeta) - ordinal(b.ObjectMeta) })
	return pods.Items, err
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

func isLauncher(pod metav1.Object) bool {
	return pod.GetLabels()[virtv1.AppLabel] == launcherLabels[virtv1.AppLabel]
}
