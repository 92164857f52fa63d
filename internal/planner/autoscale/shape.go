package autoscale

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	podresource "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

// A shape is all that a pod asks of a node. Preferences are left out: they
// never keep a pod pending.
type shape struct {
	*placement
	namespace string
	priority  int32
	requests  resources
	ports     []corev1.ContainerPort

	affinity, antiAffinity []corev1.PodAffinityTerm
	spread                 []corev1.TopologySpreadConstraint
}

// shapeSpec reduces a pod to the fields of its shape, other than placement.
func shapeSpec(p *corev1.Pod, claimedGPUs int64) *corev1.PodSpec {
	requests := podresource.PodRequests(p, podresource.PodResourcesOptions{UseStatusResources: true})
	requests[corev1.ResourcePods] = *resource.NewQuantity(1, resource.DecimalSI)
	if claimedGPUs > 0 {
		gpus := requests[gpushare.GPU]
		gpus.Add(*resource.NewQuantity(claimedGPUs, resource.DecimalSI))
		requests[gpushare.GPU] = gpus
	}
	spec := &corev1.PodSpec{
		Priority:   p.Spec.Priority,
		Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: requests}, Ports: hostPorts(p)}},
		Affinity:   &corev1.Affinity{PodAffinity: &corev1.PodAffinity{}, PodAntiAffinity: &corev1.PodAntiAffinity{}},
	}
	if a := p.Spec.Affinity; a != nil && a.PodAffinity != nil {
		spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution = a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	if a := p.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution = a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	for _, c := range p.Spec.TopologySpreadConstraints {
		if c.WhenUnsatisfiable == corev1.DoNotSchedule {
			c.LabelSelector = narrowed(c.LabelSelector, c.MatchLabelKeys, p.Labels)
			spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, c)
		}
	}
	return spec
}

func newShape(namespace string, spec *corev1.PodSpec, where *placement) *shape {
	return &shape{
		placement:    where,
		namespace:    namespace,
		priority:     ptr.Deref(spec.Priority, 0),
		requests:     newResources(spec.Containers[0].Resources.Requests),
		ports:        spec.Containers[0].Ports,
		affinity:     spec.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		antiAffinity: spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		spread:       spec.TopologySpreadConstraints,
	}
}

// narrowed applies a spread constraint's matchLabelKeys, which API servers
// before 1.34 leave to the scheduler.
func narrowed(s *metav1.LabelSelector, keys []string, podLabels map[string]string) *metav1.LabelSelector {
	if s == nil || len(keys) == 0 {
		return s
	}
	s = s.DeepCopy()
	for _, k := range keys {
		if v, ok := podLabels[k]; ok {
			s.MatchExpressions = append(s.MatchExpressions, metav1.LabelSelectorRequirement{Key: k, Operator: metav1.LabelSelectorOpIn, Values: []string{v}})
		}
	}
	return s
}

const anyAddress = "0.0.0.0"

// hostPorts lists the node's ports that a pod holds for as long as it runs.
func hostPorts(p *corev1.Pod) []corev1.ContainerPort {
	var held []corev1.ContainerPort
	collect := func(c *corev1.Container) {
		for _, port := range c.Ports {
			if port.HostPort > 0 {
				held = append(held, corev1.ContainerPort{
					HostPort: port.HostPort,
					HostIP:   cmp.Or(port.HostIP, anyAddress),
					Protocol: cmp.Or(port.Protocol, corev1.ProtocolTCP),
				})
			}
		}
	}
	for i := range p.Spec.InitContainers {
		if c := &p.Spec.InitContainers[i]; ptr.Deref(c.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways {
			collect(c)
		}
	}
	for i := range p.Spec.Containers {
		collect(&p.Spec.Containers[i])
	}
	return held
}

// clashes reports whether two pods cannot share a node because of a port.
func (s *shape) clashes(o *shape) bool {
	return slices.ContainsFunc(s.ports, func(a corev1.ContainerPort) bool {
		return slices.ContainsFunc(o.ports, func(b corev1.ContainerPort) bool {
			return a.HostPort == b.HostPort && a.Protocol == b.Protocol &&
				(a.HostIP == b.HostIP || a.HostIP == anyAddress || b.HostIP == anyAddress)
		})
	})
}

// overlay merges maps into a new one. Later ones win.
func overlay[M ~map[K]V, K comparable, V any](layers ...M) M {
	merged := M{}
	for _, m := range layers {
		maps.Copy(merged, m)
	}
	return merged
}
