package machine

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// advertiseGPUs does what a driver and a device plugin would: some time after
// the Node appears, it adds GPUs to it. connect fails until the node has joined.
func advertiseGPUs(ctx context.Context, spec Spec, connect func() (kubernetes.Interface, error)) {
	if spec.GPUs == 0 {
		return
	}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:"true"}},"status":{"capacity":{%[2]q:"%[3]d"},"allocatable":{%[2]q:"%[3]d"}}}`,
		LabelSimulatedGPUs, "nvidia.com/gpu", spec.GPUs)

	var client kubernetes.Interface
	var joined time.Time
	// The only error is the end of ctx.
	_ = wait.PollUntilContextCancel(ctx, 500*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		if client == nil {
			if connected, err := connect(); err == nil {
				client, joined = connected, time.Now()
			}
		}
		if client == nil || spec.GPUDelay != nil && time.Since(joined) < spec.GPUDelay() {
			return false, nil
		}
		_, err := client.CoreV1().Nodes().Patch(ctx, spec.Hostname, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
		return err == nil, nil
	})
}
