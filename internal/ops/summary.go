package ops

import (
	"cmp"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// A Summary is the output of `skerry status -o json`. Beside the status as it is
// stored, it has what follows from that and the conditions.
type Summary struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Phase     string `json:"phase"`
	Message   string `json:"message,omitempty"`
	Ready     bool   `json:"ready"`
	Available bool   `json:"available"`
	// Stale is true while Crossplane's circuit breaker delays the status.
	Stale  bool `json:"stale,omitempty"`
	Status any  `json:"status,omitempty"`
}

// Summary does not call an object Ready before Crossplane has seen its present spec.
func (w Written) Summary() Summary {
	var machinery xpv2.ConditionedStatus
	_ = fieldpath.Pave(w.Object).GetValueInto("status.conditions", &machinery.Conditions) // A new object has none.
	s := Summary{
		Kind: w.GetKind(), Namespace: w.GetNamespace(), Name: w.GetName(), Phase: w.Text("status", "phase"), Message: w.Text("status", "message"),
		Available: machinery.GetCondition(v1alpha1.TypeAvailable).Status == corev1.ConditionTrue,
		Stale:     machinery.GetCondition("Responsive").Status == corev1.ConditionFalse, Status: w.Object["status"],
	}
	ready, synced := machinery.GetCondition(xpv2.TypeReady), machinery.GetCondition(xpv2.TypeSynced)
	switch {
	case w.GetDeletionTimestamp() != nil:
		s.Phase, s.Message = "Deleting", ""
	case synced.Status == corev1.ConditionFalse:
		s.Message = "Crossplane cannot apply it: " + cmp.Or(synced.Message, string(synced.Reason))
	case s.Phase == "" || synced.ObservedGeneration < w.GetGeneration():
		s.Phase, s.Message = "Pending", "Crossplane has yet to see this spec"
	default:
		// Crossplane writes the phase first, and the condition after.
		settled := s.Phase == string(v1alpha1.ClusterReady) || s.Phase == string(v1alpha1.ClusterHibernated)
		s.Ready = settled && ready.Status == corev1.ConditionTrue
	}
	return s
}

// Text returns a field that holds a string, or "".
func (w Written) Text(path ...string) string {
	text, _, _ := unstructured.NestedString(w.Object, path...)
	return text
}

// StatusOf decodes an object's status.
func StatusOf[T any](object Written) (T, error) {
	var status T
	fields, _ := object.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &status); err != nil {
		return status, fmt.Errorf("cannot read the status of %s: %w", object.GetName(), err)
	}
	return status, nil
}
