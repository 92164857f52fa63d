package autoscale

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

// A claim is a ResourceClaim. The planner counts its GPUs as if the first of its
// pods had asked for them as an extended resource.
type claim struct {
	gpus    int64
	counted bool
}

// AddDeviceClass records whether a class stands for GPUs. Add classes before claims.
func (w *Workload) AddDeviceClass(class *resourcev1.DeviceClass) error {
	w.gpuClasses[class.Name] = slices.ContainsFunc(class.Spec.Selectors, func(s resourcev1.DeviceSelector) bool {
		return s.CEL != nil && strings.Contains(s.CEL.Expression, gpushare.Driver)
	})
	return w.charge(len(class.Name))
}

// AddClaim records how many GPUs a ResourceClaim has or asks for. Add claims before pods.
func (w *Workload) AddClaim(c *resourcev1.ResourceClaim) error {
	var gpus int64
	if allocated := c.Status.Allocation; allocated != nil {
		for _, device := range allocated.Devices.Results {
			if device.Driver == gpushare.Driver && !ptr.Deref(device.AdminAccess, false) {
				gpus++
			}
		}
	} else {
		for _, request := range c.Spec.Devices.Requests {
			gpus += w.gpusIn(request)
		}
	}
	w.claims[types.NamespacedName{Namespace: c.Namespace, Name: c.Name}] = &claim{gpus: gpus}
	return w.charge(len(c.Name))
}

// gpusIn takes a request for all of a node's devices, which has no count, as one for one.
func (w *Workload) gpusIn(request resourcev1.DeviceRequest) int64 {
	if exact := request.Exactly; exact != nil && w.gpuClasses[exact.DeviceClassName] && !ptr.Deref(exact.AdminAccess, false) {
		return min(max(exact.Count, 1), plenty)
	}
	if choices := request.FirstAvailable; len(choices) > 0 && w.gpuClasses[choices[0].DeviceClassName] {
		return min(max(choices[0].Count, 1), plenty)
	}
	return 0
}

// claimedGPUs counts the GPUs of a pod's claims. shared is true if another pod has
// been charged for some, and so decides this one's node.
func (w *Workload) claimedGPUs(p *corev1.Pod) (gpus int64, shared bool) {
	for _, ref := range p.Spec.ResourceClaims {
		name := ptr.Deref(ref.ResourceClaimName, "")
		for _, made := range p.Status.ResourceClaimStatuses {
			if made.Name == ref.Name {
				name = ptr.Deref(made.ResourceClaimName, "")
			}
		}
		switch c := w.claims[types.NamespacedName{Namespace: p.Namespace, Name: name}]; {
		case c == nil && p.Spec.NodeName != "":
			gpus++ // A claim that cannot be read may hold a GPU, so its node must not look idle.
		case c == nil || c.gpus == 0:
		case c.counted:
			shared = true
		default:
			gpus, c.counted = gpus+c.gpus, true
		}
	}
	return gpus, shared
}
