package autoscale

import (
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// A placement is the part of a shape that a node's labels and taints settle,
// whatever runs on it.
type placement struct {
	id          int
	selector    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	volumes     []*nodeaffinity.LazyErrorNodeSelector
}

// placementSpec reduces a pod to the fields of its placement.
func placementSpec(p *corev1.Pod) *corev1.PodSpec {
	spec := &corev1.PodSpec{NodeSelector: p.Spec.NodeSelector, Tolerations: p.Spec.Tolerations}
	if a := p.Spec.Affinity; a != nil && a.NodeAffinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		}}
	}
	return spec
}

func newPlacement(id int, spec *corev1.PodSpec, volumes []*corev1.NodeSelector) *placement {
	p := &placement{id: id, selector: nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity), tolerations: spec.Tolerations}
	for _, v := range volumes {
		p.volumes = append(p.volumes, nodeaffinity.NewLazyErrorNodeSelector(v))
	}
	return p
}

// untolerated returns a taint that keeps the pod off the node.
func (p *placement) untolerated(n *corev1.Node) (corev1.Taint, bool) {
	keepsOff := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	return scheduling.FindMatchingUntoleratedTaint(logr.Discard(), n.Spec.Taints, p.tolerations, keepsOff, true)
}

// A verdict is what a placement makes of a profile.
type verdict uint8

const (
	evaluated verdict = 1 << iota
	selected
	tolerated
	volumesReachable

	suitable = evaluated | selected | tolerated | volumesReachable
)

// A profile is a node's labels and taints. All future nodes of a group share
// one, and so share the verdicts on it.
type profile struct {
	*corev1.Node
	verdicts []verdict
}

func (f *profile) verdict(p *placement) verdict {
	if p.id >= len(f.verdicts) {
		f.verdicts = append(f.verdicts, make([]verdict, p.id+1-len(f.verdicts))...)
	}
	if f.verdicts[p.id] == 0 {
		f.verdicts[p.id] = f.evaluate(p)
	}
	return f.verdicts[p.id]
}

// evaluate ignores errors as the scheduler does: a term that does not parse
// matches no node.
func (f *profile) evaluate(p *placement) verdict {
	v := suitable
	if ok, _ := p.selector.Match(f.Node); !ok {
		v &^= selected
	}
	if _, found := p.untolerated(f.Node); found {
		v &^= tolerated
	}
	for _, volume := range p.volumes {
		if ok, _ := volume.Match(f.Node); !ok {
			v &^= volumesReachable
		}
	}
	return v
}
