package workers

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

// TuningFaults refuses what no node of this size could run with. Each error starts with its field.
func TuningFaults(t infra.NodeTuning, size infra.Size) []error {
	var faults []error
	if err := cloudinit.CheckKubelet(kubevirt.Size{CPU: size.CPU, Memory: size.Memory}, t.Kubelet); err != nil {
		faults = append(faults, err)
	}
	// KubeVirt requests a tenth by default. A lower request would get a team past its quota.
	least := resource.NewMilliQuantity(size.CPU.MilliValue()/10, resource.DecimalSI)
	switch request, limit := t.LauncherCPU.Request, t.LauncherCPU.Limit; {
	case request != nil && request.Cmp(*least) < 0:
		faults = append(faults, fmt.Errorf("launcherCPU.request: %s is below a tenth of the node's CPU: raise it to %s", request, least))
	case limit != nil && limit.Cmp(*cmp.Or(request, least)) < 0:
		faults = append(faults, fmt.Errorf("launcherCPU.limit: %s is below the pod's request: raise it to %s", limit, cmp.Or(request, least)))
	}
	return faults
}

// Allocatable is what pods may request on the pool's next node.
func (p Pool) Allocatable() corev1.ResourceList {
	return cloudinit.Kubelet(p.Size(), p.Spec.Kubelet).Allocatable(p.Size())
}

// tuneRepair lays the pool's own timeouts over the Catalog's.
func (p Pool) tuneRepair(pool *rollout.Pool) {
	set := func(timeout *time.Duration, own *metav1.Duration) {
		if own != nil && own.Duration > 0 {
			*timeout = own.Duration
		}
	}
	set(&pool.Timeouts.Join, p.Spec.Repair.JoinTimeout)
	set(&pool.Timeouts.Network, p.Spec.Repair.NetworkTimeout)
	set(&pool.Timeouts.Unready, p.Spec.Repair.UnreadyTimeout)
	pool.MaxUnhealthy = p.Spec.Repair.MaxUnhealthy
}
