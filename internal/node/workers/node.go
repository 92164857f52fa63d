package workers

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
)

// annotationManagedKeys, on a Node, lists the labels and taints that come from
// its group or its host. Those that others put there are left alone.
const annotationManagedKeys = "skerry.dev/from-node-group"

// gpuTaint has the scheduler put a pod on a GPU node only if no other node will
// do. It needs no toleration, so it keeps no pod from running.
var gpuTaint = corev1.Taint{Key: "skerry.dev/gpu-node", Effect: corev1.TaintEffectPreferNoSchedule}

// NodeLabels are the labels that the pool gives a new node.
func (p Pool) NodeLabels() map[string]string {
	labels := p.liveLabels()
	if isLabelValue(p.Spec.InstanceType) {
		labels[corev1.LabelInstanceTypeStable] = p.Spec.InstanceType
	}
	return labels
}

// liveLabels are those that follow the spec on a running node.
func (p Pool) liveLabels() map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, p.Spec.Labels)
	for _, role := range p.Spec.Roles {
		labels[names.RolePrefix+string(role)] = ""
	}
	labels[names.LabelNodePool] = p.Name
	if isLabelValue(p.Group) {
		labels[names.LabelNodeGroup] = p.Group
	}
	return labels
}

func isLabelValue(s string) bool { return s != "" && len(validation.IsValidLabelValue(s)) == 0 }

// NodeTaints are the taints that the pool gives a new node.
func (p Pool) NodeTaints() []corev1.Taint { return p.taints(true) }

func (p Pool) taints(withGPUTaint bool) []corev1.Taint {
	var taints []corev1.Taint
	for _, t := range p.Spec.Taints {
		taints = append(taints, corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect})
	}
	if withGPUTaint && len(p.Spec.GPUs) > 0 && !slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.MatchTaint(&gpuTaint) }) {
		taints = append(taints, gpuTaint)
	}
	return taints
}

type managedKeys struct {
	Labels []string `json:"labels,omitempty"`
	Taints []string `json:"taints,omitempty"`
}

func taintID(t corev1.Taint) string { return t.Key + ":" + string(t.Effect) }

func managedKeysOf(labels map[string]string, taints []corev1.Taint) managedKeys {
	c := managedKeys{Labels: slices.Sorted(maps.Keys(labels))}
	for _, t := range taints {
		c.Taints = append(c.Taints, taintID(t))
	}
	slices.Sort(c.Taints)
	return c
}

func (c managedKeys) String() string {
	encoded, _ := json.Marshal(c) // Lists of strings always encode.
	return string(encoded)
}

// SyncNode returns the node as the spec wants it, or nil if it already is so.
// registered is what its VM was told to register with, which may be older.
// host is nil while it is not known where the VM runs.
func (p Pool) SyncNode(node *corev1.Node, registered string, host *corev1.Node) *corev1.Node {
	var had managedKeys
	if json.Unmarshal([]byte(node.Annotations[annotationManagedKeys]), &had) != nil {
		_ = json.Unmarshal([]byte(registered), &had) // With neither, nothing is removed.
	}
	labels := inheritedLabels(node, had, host)
	maps.Copy(labels, p.liveLabels())

	// Only a node that started with the GPU taint has it: an upgrade of Skerry changes no running node.
	taints := p.taints(slices.Contains(had.Taints, taintID(gpuTaint)))
	synced := node.DeepCopy()
	for _, key := range had.Labels {
		delete(synced.Labels, key)
	}
	for key, value := range labels {
		metav1.SetMetaDataLabel(&synced.ObjectMeta, key, value)
	}
	synced.Spec.Taints = mergeTaints(synced.Spec.Taints, had.Taints, taints)
	metav1.SetMetaDataAnnotation(&synced.ObjectMeta, annotationManagedKeys, managedKeysOf(labels, taints).String())
	metav1.SetMetaDataAnnotation(&synced.ObjectMeta, kubevirt.AnnotationHostNamespace, p.Namespace)

	if equality.Semantic.DeepEqual(node.ObjectMeta, synced.ObjectMeta) && equality.Semantic.DeepEqual(node.Spec, synced.Spec) {
		return nil
	}
	return synced
}

// inheritedLabels are the topology labels that a Node takes from its host. One
// that somebody else set is left alone, and without a host none changes.
func inheritedLabels(node *corev1.Node, had managedKeys, host *corev1.Node) map[string]string {
	labels, source := map[string]string{}, cmp.Or(host, node)
	for _, key := range topologyKeys {
		_, isSet := node.Labels[key]
		if value := source.Labels[key]; value != "" && (!isSet || slices.Contains(had.Labels, key)) {
			labels[key] = value
		}
	}
	return labels
}

// mergeTaints keeps the order of the taints that stay, so that it settles.
func mergeTaints(present []corev1.Taint, had []string, want []corev1.Taint) []corev1.Taint {
	present = slices.DeleteFunc(present, func(t corev1.Taint) bool {
		return slices.Contains(had, taintID(t)) && !slices.ContainsFunc(want, func(w corev1.Taint) bool { return w.MatchTaint(&t) })
	})
	for _, w := range want {
		if i := slices.IndexFunc(present, func(t corev1.Taint) bool { return w.MatchTaint(&t) }); i >= 0 {
			present[i].Value = w.Value
		} else {
			present = append(present, w)
		}
	}
	return present
}
