package autoscale

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	podresource "k8s.io/component-helpers/resource"
)

// The annotations of cluster-autoscaler that workloads already carry.
const (
	annotationSafeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	annotationSafeVolumes       = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	annotationScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
)

// A Pod is what the planner keeps of a pod.
type Pod struct {
	Namespace, Name string
	UID             types.UID

	*shape
	labels      labels.Set
	node        string
	daemon      bool
	terminating bool

	started time.Time

	// gang is the key of its gang, if it has one. A standIn is a pod that a
	// Request asks room for, and that does not exist yet.
	gang    string
	standIn bool

	// pinned is why the pod must not be evicted, if it must not.
	pinned string
}

// String returns namespace/name.
func (p *Pod) String() string { return p.Namespace + "/" + p.Name }

func newPod(p *corev1.Pod) *Pod {
	return &Pod{
		Namespace: p.Namespace, Name: p.Name, UID: p.UID,
		labels:      p.Labels,
		node:        nodeOf(p),
		daemon:      isDaemon(p),
		terminating: p.DeletionTimestamp != nil,
		pinned:      whyPinned(p),
		started:     cmp.Or(p.Status.StartTime, &p.CreationTimestamp).Time,
	}
}

// NeedsNode reports whether the scheduler has given up on a pod that another
// node might help.
func NeedsNode(p *corev1.Pod) bool {
	if nodeOf(p) != "" || p.DeletionTimestamp != nil || isDaemon(p) {
		return false
	}
	return slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
}

// UsesGPUs reports whether a pod asks for GPUs, or has a claim that may be for some.
func UsesGPUs(p *corev1.Pod) bool {
	requests := newResources(podresource.PodRequests(p, podresource.PodResourcesOptions{}))
	return requests.gpus() > 0 || len(p.Spec.ResourceClaims) > 0
}

// nodeOf counts a pod that has preempted others as already in their place.
func nodeOf(p *corev1.Pod) string {
	return cmp.Or(p.Spec.NodeName, p.Status.NominatedNodeName)
}

// isDaemon reports whether a pod comes and goes with its node.
func isDaemon(p *corev1.Pod) bool {
	_, static := p.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOfNoCopy(p)
	return static || owner != nil && owner.Kind == "DaemonSet"
}

func whyPinned(p *corev1.Pod) string {
	switch p.Annotations[annotationSafeToEvict] {
	case "true":
		return ""
	case "false", "on-completion":
		return "is annotated as not safe to evict"
	}
	if metav1.GetControllerOfNoCopy(p) == nil {
		return "has no controller to recreate it"
	}
	safe := strings.Split(p.Annotations[annotationSafeVolumes], ",")
	for _, v := range p.Spec.Volumes {
		local := v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory
		if local && !slices.Contains(safe, v.Name) {
			return "keeps data on the node, in volume " + v.Name
		}
	}
	return ""
}

// daemonPod is the pod that a DaemonSet would create.
func daemonPod(ds *appsv1.DaemonSet) *corev1.Pod {
	p := templatePod(ds.Namespace, ds.Name, &ds.Spec.Template)
	p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ds, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	return p
}

// templatePod is a template's pod, with the defaults that the API server gives
// to pods but not to templates.
func templatePod(namespace, name string, template *corev1.PodTemplateSpec) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: template.Labels}, Spec: *template.Spec.DeepCopy()}
	p.Spec.NodeName = ""
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			c := &containers[i]
			c.Resources.Requests = overlay(c.Resources.Limits, c.Resources.Requests)
			for j := range c.Ports {
				if p.Spec.HostNetwork {
					c.Ports[j].HostPort = c.Ports[j].ContainerPort
				}
			}
		}
	}
	return p
}
