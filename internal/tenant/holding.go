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
	bytes   int
	// partial is true once an object has been left out.
	partial bool
}

func keyOf(o metav1.Object) string { return o.GetNamespace() + "/" + o.GetName() }

func (h *holding[T]) put(item T) {
	h.remove(item)
	if len(h.objects) >= h.limit || h.bytes+item.Size() > maxMirrorBytes {
		h.partial = true
		return
	}
	h.objects[keyOf(item)] = item
	h.bytes += item.Size()
}

func (h *holding[T]) remove(item T) {
	if old, ok := h.objects[keyOf(item)]; ok {
		h.bytes -= old.Size()
		delete(h.objects, keyOf(item))
	}
}

func (h *holding[T]) halfEmpty() bool {
	return len(h.objects) <= h.limit/2 && h.bytes <= maxMirrorBytes/2
}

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
