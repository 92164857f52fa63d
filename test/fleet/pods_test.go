package fleet

import (
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/test/must"
)

// pendingPod takes a node to itself, if it fits one.
func pendingPod(cluster, name, cpu string) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: cluster + "-" + name, Labels: map[string]string{labelTenant: cluster}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "main", Image: "example.com/app",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
		}}},
		Status: corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
		}},
	}
}

// addPendingPod plays the scheduler, and returns the moment before its verdict.
func (r *rig) addPendingPod(t testing.TB, cluster, name string) time.Time {
	pod := pendingPod(cluster, name, "1500m")
	if cluster == gpuTeam {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{gpuResource: resource.MustParse("1")}
	}
	verdict := pod.Status
	must.Succeed(t, r.tenants.Create(t.Context(), pod))
	pod.Status.Conditions = verdict.Conditions
	marked := time.Now()
	must.Succeed(t, r.tenants.Status().Update(t.Context(), pod))
	return marked
}

// scaleUp returns the time from one more pod marked unschedulable to its VM.
// The cluster's nodes must all be spoken for.
func (r *rig) scaleUp(t testing.TB, cluster string) time.Duration {
	t.Helper()
	return r.timeToNextVM(t, cluster, func(vms int) time.Time { return r.addPendingPod(t, cluster, strconv.Itoa(vms)) })
}

// timeToNextVM is measured from the moment that cause returns.
func (r *rig) timeToNextVM(t testing.TB, cluster string, cause func(vms int) time.Time) time.Duration {
	t.Helper()
	own, before := client.InNamespace(cluster), &virtv1.VirtualMachineList{}
	must.Succeed(t, r.host.List(t.Context(), before, own))
	events, err := r.host.Watch(t.Context(), before, own, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: before.ResourceVersion, TimeoutSeconds: new(int64(100))}})
	must.Succeed(t, err)
	defer events.Stop()
	marked := cause(len(before.Items))
	for event := range events.ResultChan() {
		if event.Type == watch.Added {
			took := time.Since(marked)
			r.awaitConverged(t, len(before.Items)+1, own)
			return took
		}
	}
	t.Fatalf("cluster %s got no VM for its pod", cluster)
	return 0
}
