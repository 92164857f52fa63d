package kubevirt

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A Launcher is the metadata of a pod that runs an instance. During a migration
// an instance has two.
type Launcher struct{ metav1.ObjectMeta }

// LauncherKind is the object to watch for Launchers.
func LauncherKind() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}}
}

// ReadLaunchers reads a pool's launcher pods. They share memory with the cache.
func ReadLaunchers(ctx context.Context, host client.Reader, namespace, pool string) ([]Launcher, error) {
	var pods metav1.PartialObjectMetadataList
	pods.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PodList"))
	if err := host.List(ctx, &pods, ofPool(namespace, pool)...); err != nil {
		return nil, fmt.Errorf("cannot list the pool's launcher pods: %w", err)
	}
	launchers := make([]Launcher, len(pods.Items))
	for i := range pods.Items {
		launchers[i].ObjectMeta = pods.Items[i].ObjectMeta
	}
	return launchers, nil
}

// InstanceID is the ID of the rollout.Instance that the pod runs.
func (l Launcher) InstanceID() string { return l.Labels[virtv1.CreatedByLabel] }

// Serving reports whether the cluster's load balancers select the pod.
func (l Launcher) Serving() bool { return l.Labels[labelRole] == roleWorker }

// SetServing adds the pod to the cluster's load balancers, or removes it. The
// pod's readiness cannot do that: it is ready as soon as the VM is powered on.
func (l Launcher) SetServing(ctx context.Context, host client.Writer, serving bool) error {
	role := "null"
	if serving {
		role = `"` + roleWorker + `"`
	}
	pod := LauncherKind()
	pod.Namespace, pod.Name = l.Namespace, l.Name
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, labelRole, role))
	if err := host.Patch(ctx, pod, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot label pod %s for the cluster's load balancers: %w", l.Name, err)
	}
	return nil
}
