package kubevirt

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/kube"
)

// ServiceAccount is the user name of one of KubeVirt's parts. virt-api drops
// what any other user writes to an instance's status.
func ServiceAccount(part string) string {
	return "system:serviceaccount:" + configKey.Namespace + ":kubevirt-" + part
}

// virtHandler stands in for virt-handler under the real virt-controller, which
// hands an instance over once its launcher pod runs.
type virtHandler struct{ api }

func (h virtHandler) setup(mgr ctrl.Manager) (err error) {
	config := rest.CopyConfig(mgr.GetConfig())
	config.Impersonate = rest.ImpersonationConfig{UserName: ServiceAccount("handler"), Groups: kube.Admin.Groups}
	if h.client, err = client.New(config, client.Options{Scheme: mgr.GetScheme()}); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).Named("virt-handler").
		For(&virtv1.VirtualMachineInstance{}).Owns(&corev1.Pod{}).
		WithOptions(controllerOptions()).Complete(h)
}

func (h virtHandler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	vmi := &virtv1.VirtualMachineInstance{}
	if err := h.cache.Get(ctx, req.NamespacedName, vmi); err != nil || !vmi.IsScheduled() && !vmi.IsRunning() {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	pods, err := launchersOf(ctx, h.cache, vmi)
	if err != nil {
		return outcome(0, err)
	}

	before := vmi.DeepCopy()
	advanceMigration(vmi)
	current := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return holdsGuest(vmi, &pod) })
	switch {
	case current < 0:
		return ctrl.Result{}, nil // virt-controller fails an instance that has lost its pod.
	case vmi.DeletionTimestamp != nil:
		setPhase(vmi, virtv1.Succeeded)
	case hasEnded(&pods[current]):
		setPhase(vmi, virtv1.Failed)
	default:
		setGuestRunning(vmi, &pods[current])
	}
	if !equality.Semantic.DeepEqual(before, vmi) {
		return outcome(0, h.client.Update(ctx, vmi))
	}
	return outcome(0, h.endSource(ctx, vmi, pods))
}

func holdsGuest(vmi *virtv1.VirtualMachineInstance, pod *corev1.Pod) bool {
	if migration := vmi.Status.MigrationState; migration != nil && migration.Completed && !migration.Failed {
		return pod.Name == migration.TargetPod
	}
	return pod.Spec.NodeName == vmi.Status.NodeName
}

// advanceMigration takes one step. The guest moved when its target pod started.
func advanceMigration(vmi *virtv1.VirtualMachineInstance) {
	switch migration := vmi.Status.MigrationState; {
	case migration == nil || migration.Completed || migration.Failed:
	case migration.StartTimestamp == nil:
		migration.TargetNodeAddress, migration.StartTimestamp = hostAddress, new(metav1.Now())
	default:
		migration.EndTimestamp, migration.Completed = new(metav1.Now()), true
		vmi.Status.EvacuationNodeName = ""
		delete(vmi.Labels, virtv1.MigrationTargetNodeNameLabel)
	}
}

// endSource completes the pod that a guest has migrated from, as its launcher would.
func (h virtHandler) endSource(ctx context.Context, vmi *virtv1.VirtualMachineInstance, pods []corev1.Pod) error {
	migration := vmi.Status.MigrationState
	for _, pod := range pods {
		if migration != nil && migration.Completed && !migration.Failed && pod.Name == migration.SourcePod && !hasEnded(&pod) {
			setCompleted(&pod)
			return h.client.Status().Update(ctx, &pod)
		}
	}
	return nil
}
