package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
)

// ConsoleContainer is the container of a VM's launcher pod whose log is the
// VM's serial console.
const ConsoleContainer = "guest-console-log"

// ErrNoConsole means that a VM has not been started on a host.
var ErrNoConsole = errors.New("the VM has no running launcher pod, and so no console")

// Console streams the log of an instance's serial console.
func Console(ctx context.Context, host corev1client.PodsGetter, vmi *virtv1.VirtualMachineInstance, options corev1.PodLogOptions) (io.ReadCloser, error) {
	pods := host.Pods(vmi.Namespace)
	launchers, err := pods.List(ctx, metav1.ListOptions{LabelSelector: virtv1.CreatedByLabel + "=" + string(vmi.UID)})
	if err != nil {
		return nil, fmt.Errorf("cannot find the VM's launcher pod: %w", err)
	}
	// A migration leaves a pod on each host that the instance has been on.
	i := slices.IndexFunc(launchers.Items, func(pod corev1.Pod) bool {
		return pod.Spec.NodeName != "" && pod.Spec.NodeName == vmi.Status.NodeName
	})
	if i < 0 {
		return nil, ErrNoConsole
	}
	options.Container = ConsoleContainer
	stream, err := pods.GetLogs(launchers.Items[i].Name, &options).Stream(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the VM's console: %w", err)
	}
	return stream, nil
}
