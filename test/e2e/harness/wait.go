package harness

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/must"
)

const interval = 300 * time.Millisecond

// Timeout bounds each wait. SKERRY_PATIENCE replaces it.
func Timeout() time.Duration {
	set, _ := time.ParseDuration(os.Getenv("SKERRY_PATIENCE"))
	if sandbox == nil {
		return cmp.Or(set, 20*time.Minute)
	}
	return cmp.Or(set, 4*time.Minute)
}

// Eventually waits until check returns nil, or fails with its last error.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(Timeout()); ; time.Sleep(interval) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s: %v", Timeout(), what, err)
		}
	}
}

// Consistently fails if check returns an error at any time within d.
func Consistently(t testing.TB, d time.Duration, what string, check func() error) {
	t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(interval) {
		if err := check(); err != nil {
			t.Fatalf("expected %s: %v", what, err)
		}
	}
}

// WaitReady waits until an object is Ready at its current generation, and
// refreshes it.
func (ns *NS) WaitReady(object client.Object) {
	ns.t.Helper()
	Eventually(ns.t, object.GetName()+" to be Ready", func() error {
		if err := ns.Refresh(object); err != nil {
			return err
		}
		return ready(object)
	})
}

func ready(object client.Object) error {
	var status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Phase              string             `json:"phase"`
		Message            string             `json:"message"`
		Conditions         []metav1.Condition `json:"conditions"`
	}
	if err := decodeStatus(object, &status); err != nil {
		return err
	}
	condition := meta.FindStatusCondition(status.Conditions, "Ready")
	if condition == nil {
		return errors.New("it has no Ready condition")
	}
	if condition.Status != metav1.ConditionTrue {
		return fmt.Errorf("%s: %s", condition.Reason, cmp.Or(status.Message, condition.Message))
	}
	// An edit in mid-reconcile has Crossplane stamp the old verdict with the new
	// generation. The phase is always that of status.observedGeneration.
	if status.Phase != "" && status.Phase != string(v1alpha1.ClusterReady) && status.Phase != string(v1alpha1.ClusterHibernated) {
		return fmt.Errorf("%s: %s", status.Phase, status.Message)
	}
	// A claim's status is a copy, which counts its composite's generations.
	if object.GetObjectKind().GroupVersionKind().Kind == "KubernetesClusterClaim" {
		status.ObservedGeneration = 0
	}
	// Crossplane writes a composite's status first, and its conditions after.
	for _, observed := range []int64{status.ObservedGeneration, condition.ObservedGeneration} {
		if observed != 0 && observed != object.GetGeneration() {
			return fmt.Errorf("generation %d is Ready, but the spec is at %d", observed, object.GetGeneration())
		}
	}
	return nil
}

// WaitGone waits until an object no longer exists.
func (ns *NS) WaitGone(object client.Object) {
	ns.t.Helper()
	Eventually(ns.t, object.GetName()+" to be gone", func() error {
		err := ns.Refresh(object)
		if kerrors.IsNotFound(err) {
			return nil
		}
		return cmp.Or(err, fmt.Errorf("it has the finalizers %v", object.GetFinalizers()))
	})
}

// Status returns the current status of a cluster of any variant.
func (ns *NS) Status(cluster *unstructured.Unstructured) (status v1alpha1.KubernetesClusterStatus) {
	ns.t.Helper()
	must.Succeed(ns.t, ns.Refresh(cluster))
	must.Succeed(ns.t, decodeStatus(cluster, &status))
	return status
}

func decodeStatus(object client.Object, into any) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	status, _ := content["status"].(map[string]any)
	return runtime.DefaultUnstructuredConverter.FromUnstructured(status, into)
}
