package tenant

import (
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// A holding is a set of objects with a ceiling on their number and size.
type holding[T object] struct {
	objects map[string]T
	limit   int
	bytes   int64
	account *account
	// partial is true once an object has been left out, and full is how many bytes were held then.
	partial bool
	full    int64
}

// objectOverhead is about what a decoded object takes beyond its encoded size.
const objectOverhead = 2 << 10

func weight(o object) int64 { return int64(o.Size()) + objectOverhead }

func keyOf(o metav1.Object) string { return o.GetNamespace() + "/" + o.GetName() }

func (h *holding[T]) put(item T) {
	h.remove(item)
	bytes := h.bytes + weight(item)
	if len(h.objects) >= h.limit || bytes > maxMirrorBytes || !h.account.reserve(bytes) {
		h.partial, h.full = true, max(h.full, h.bytes)
		return
	}
	h.objects[keyOf(item)], h.bytes = item, bytes
}

func (h *holding[T]) remove(item T) {
	if old, ok := h.objects[keyOf(item)]; ok {
		h.bytes -= weight(old)
		delete(h.objects, keyOf(item))
	}
}

func (h *holding[T]) halfEmpty() bool { return h.bytes <= h.full/2 }

// apply takes in a watch event, and reports whether it is worth waking anyone
// for. A heartbeat is not, and neither is an object that is out of view.
func (h *holding[T]) apply(change watch.EventType, item T) (significant bool) {
	old, known := h.objects[keyOf(item)]
	if change == watch.Deleted {
		h.remove(item)
		return known
	}
	if known {
		version := item.GetResourceVersion()
		item.SetResourceVersion(old.GetResourceVersion())
		significant = !equality.Semantic.DeepEqual(old, item)
		item.SetResourceVersion(version)
	}
	wasPartial := h.partial
	h.put(item)
	_, held := h.objects[keyOf(item)]
	return significant || held != known || h.partial != wasPartial
}
