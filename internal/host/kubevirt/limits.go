package kubevirt

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// rootDiskBytes is room for what a guest writes to its root disk, which counts
	// towards the launcher pod's ephemeral storage. A pod over its limit is evicted.
	rootDiskBytes = 16 << 30

	// KubeVirt adds an overhead to each limit. That of memory grows with the
	// guest, so ours is an upper estimate.
	storageOverhead    = 50_000_000
	baseMemoryOverhead = 512 << 20
)

// ReadLimitRanges reads the LimitRanges that apply to a namespace's launcher pods.
func ReadLimitRanges(ctx context.Context, host client.Reader, namespace string) ([]corev1.LimitRange, error) {
	var list corev1.LimitRangeList
	if err := host.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("cannot list the namespace's LimitRanges: %w", err)
	}
	return list.Items, nil
}

// A limit is what a VM needs of one resource, in thousandths.
type limit struct{ request, wanted, overhead int64 }

// overrideDefaultLimits gives a VM its own limit wherever a LimitRange would give
// its launcher a lower one. A default below the request makes the pod invalid.
// The ratios for CPU and memory are those of KubeVirt's automatic limits.
func overrideDefaultLimits(resources *virtv1.ResourceRequirements, size Size, ranges []corev1.LimitRange) {
	cpu, memory, disk := size.CPU.MilliValue(), size.Memory.MilliValue(), size.Disk.MilliValue()
	for name, need := range map[corev1.ResourceName]limit{
		corev1.ResourceCPU:              {request: cpu / 10, wanted: cpu},
		corev1.ResourceMemory:           {request: memory, wanted: 2 * memory, overhead: memory/64 + baseMemoryOverhead*1000},
		corev1.ResourceEphemeralStorage: {request: disk, wanted: disk + rootDiskBytes*1000, overhead: storageOverhead * 1000},
	} {
		if _, isSet := resources.Limits[name]; isSet {
			continue
		}
		if allowed, needed := need.within(name, ranges); needed {
			if resources.Limits == nil {
				resources.Limits = corev1.ResourceList{}
			}
			// Without a request, KubeVirt would request the whole limit.
			resources.Requests[name], resources.Limits[name] = quantity(name, need.request), quantity(name, allowed)
		}
	}
}

// within returns the highest useful limit that the ranges allow, and whether it
// is better than their default. If it is below the request, no limit helps, and
// the host's error names the LimitRange's bound.
func (l limit) within(name corev1.ResourceName, ranges []corev1.LimitRange) (allowed int64, needed bool) {
	allowed = l.wanted
	var lowestDefault int64
	for _, limitRange := range ranges {
		for _, item := range limitRange.Spec.Limits {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			if value, ok := item.Default[name]; ok && (lowestDefault == 0 || value.MilliValue() < lowestDefault) {
				lowestDefault = value.MilliValue()
			}
			if most, ok := item.Max[name]; ok {
				allowed = min(allowed, most.MilliValue()-l.overhead)
			}
			if ratio, ok := item.MaxLimitRequestRatio[name]; ok {
				allowed = min(allowed, int64(float64(l.request)*ratio.AsApproximateFloat64()))
			}
		}
	}
	return allowed, lowestDefault > 0 && allowed > lowestDefault && allowed >= l.request
}

func quantity(name corev1.ResourceName, thousandths int64) resource.Quantity {
	if name == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(thousandths, resource.DecimalSI)
	}
	return *resource.NewQuantity(thousandths/1000, resource.BinarySI)
}
