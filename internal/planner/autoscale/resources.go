package autoscale

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// resources are amounts as the scheduler counts them. The usual four are
// fields because packing compares them millions of times.
type resources struct {
	milliCPU, memory, disk, pods int64
	extended                     []amount
}

type amount struct {
	name  corev1.ResourceName
	value int64
}

// plenty is more than any node has of anything, and small enough that sums of
// it cannot overflow.
const plenty = 1 << 48

func newResources(list corev1.ResourceList) resources {
	var r resources
	for _, name := range slices.Sorted(maps.Keys(list)) {
		q := list[name]
		if q.CmpInt64(plenty) > 0 {
			q = *resource.NewQuantity(plenty, resource.BinarySI)
		}
		switch {
		case q.Sign() <= 0:
		case name == corev1.ResourceCPU:
			r.milliCPU = min(q.MilliValue(), plenty)
		case name == corev1.ResourceMemory:
			r.memory = q.Value()
		case name == corev1.ResourceEphemeralStorage:
			r.disk = q.Value()
		case name == corev1.ResourcePods:
			r.pods = q.Value()
		default:
			r.extended = append(r.extended, amount{name, q.Value()})
		}
	}
	return r
}

func (r *resources) clone() resources {
	c := *r
	c.extended = slices.Clone(r.extended)
	return c
}

// add adds a multiple of o. It skips extended resources that r lacks.
func (r *resources) add(o *resources, times int64) {
	r.milliCPU += times * o.milliCPU
	r.memory += times * o.memory
	r.disk += times * o.disk
	r.pods += times * o.pods
	for _, a := range o.extended {
		for i := range r.extended {
			if r.extended[i].name == a.name {
				r.extended[i].value += times * a.value
			}
		}
	}
}

// lacks names a resource of which r has less than is wanted, if there is one.
func (r *resources) lacks(want *resources) corev1.ResourceName {
	for _, a := range want.extended {
		if a.value > r.get(a.name) {
			return a.name
		}
	}
	switch {
	case want.milliCPU > max(r.milliCPU, 0):
		return corev1.ResourceCPU
	case want.memory > max(r.memory, 0):
		return corev1.ResourceMemory
	case want.disk > max(r.disk, 0):
		return corev1.ResourceEphemeralStorage
	case want.pods > r.pods:
		return corev1.ResourcePods
	}
	return ""
}

func (r *resources) get(name corev1.ResourceName) int64 {
	for _, a := range r.extended {
		if a.name == name {
			return a.value
		}
	}
	return 0
}

// quantity formats an amount the way people write it in a manifest.
func (r *resources) quantity(name corev1.ResourceName) *resource.Quantity {
	switch name {
	case corev1.ResourceCPU:
		return resource.NewMilliQuantity(max(r.milliCPU, 0), resource.DecimalSI)
	case corev1.ResourceMemory:
		return wholeMebibytes(r.memory)
	case corev1.ResourceEphemeralStorage:
		return wholeMebibytes(r.disk)
	case corev1.ResourcePods:
		return resource.NewQuantity(max(r.pods, 0), resource.DecimalSI)
	default:
		return resource.NewQuantity(max(r.get(name), 0), resource.DecimalSI)
	}
}

func wholeMebibytes(bytes int64) *resource.Quantity {
	return resource.NewQuantity(max(bytes, 0)>>20<<20, resource.BinarySI)
}

// gpus counts whole GPUs, time slices and MIG instances alike.
func (r *resources) gpus() int64 {
	var n int64
	for _, a := range r.extended {
		if isGPU(a.name) {
			n += a.value
		}
	}
	return n
}

func isGPU(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), nvidiaPrefix) || strings.HasSuffix(string(name), "/gpu")
}

// share is part/whole, and 0 where there is no whole.
func share(part, whole int64) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}
