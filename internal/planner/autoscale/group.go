package autoscale

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

// Names that the NVIDIA GPU Operator defines.
const (
	nvidiaPrefix  = "nvidia.com/"
	labelMIGState = nvidiaPrefix + "mig.config.state"
	migDisabled   = "all-disabled"
)

// startupTaints go by themselves once a node's agents are up.
var startupTaints = []string{
	corev1.TaintNodeNotReady,
	corev1.TaintNodeUnreachable,
	corev1.TaintNodeNetworkUnavailable,
	"node.cloudprovider.kubernetes.io/uninitialized",
	"node.cilium.io/agent-not-ready",
}

// A group is a Group in the model.
type group struct {
	Group

	// fromSpec is a new node as the spec predicts it. next is the same,
	// corrected by a running node if there is one.
	fromSpec, next *template

	// The group's nodes: those registered, on their way, and added by the plan.
	members, arriving, proposed int

	// standby is how many of the waiting replicas keep their place in line,
	// beyond those that single pods need.
	standby int

	// gangs are the last of its future nodes.
	gangs []Gang

	// remove names the members that the plan takes away.
	remove []string
}

// A template is a node that has just become ready.
type template struct {
	profile *profile
	size    resources
	daemons []*resident
}

func newGroup(g Group, nodes []Node, daemons []*resident) *group {
	out := &group{Group: g}
	labels, allocatable := overlay(g.LikelyLabels, g.Labels), overlay(g.Allocatable, g.GPUs)
	out.fromSpec = newTemplate(labels, g.Taints, allocatable, daemons)
	out.next = out.fromSpec
	for _, n := range nodes {
		if n.Group != g.Name || n.Leaving {
			continue
		}
		out.members++
		if out.next == out.fromSpec && out.typical(n) {
			out.next = newTemplate(overlay(discoveredLabels(n.Labels), g.Labels), g.Taints, n.Status.Allocatable, daemons)
		}
	}
	out.Waiting = max(0, min(g.Waiting, g.Replicas-out.members))
	out.arriving = max(0, g.Replicas-out.Waiting-out.members)
	return out
}

func newTemplate(labels map[string]string, taints []corev1.Taint, allocatable corev1.ResourceList, daemons []*resident) *template {
	const name = "(new node)" // No selector can name it.
	labels[corev1.LabelHostname] = name
	t := &template{
		profile: &profile{Node: &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}, Spec: corev1.NodeSpec{Taints: taints}}},
		size:    newResources(allocatable),
	}
	free := t.size.clone()
	for _, d := range daemons {
		if t.profile.verdict(d.placement) == suitable && free.lacks(&d.requests) == "" {
			free.add(&d.requests, -1)
			t.daemons = append(t.daemons, d)
		}
	}
	return t
}

// typical reports whether a node shows what the next one will be like.
func (g *group) typical(n Node) bool {
	return !n.Outdated && isReady(n.Node) && !g.awaitsGPUs(n) &&
		(g.Labels[gpushare.MIGLabel] == n.Labels[gpushare.MIGLabel] || n.Labels[gpushare.MIGLabel] == migDisabled) &&
		g.Labels[gpushare.SlicingLabel] == n.Labels[gpushare.SlicingLabel]
}

// discoveredLabels are those that agents derive from a node's hardware.
func discoveredLabels(all map[string]string) map[string]string {
	found := map[string]string{}
	for k, v := range all {
		if strings.HasPrefix(k, nvidiaPrefix) || strings.HasPrefix(k, "feature.node.kubernetes.io/") ||
			k == corev1.LabelTopologyRegion || k == corev1.LabelOSStable || k == corev1.LabelArchStable {
			found[k] = v
		}
	}
	return found
}

// awaitsGPUs reports whether a node has yet to advertise what it was made for.
// Nodes turn Ready minutes before that, and a pod that still did not fit
// would start one node after another.
func (g *group) awaitsGPUs(n Node) bool {
	if len(g.GPUs) == 0 {
		return false
	}
	offered := newResources(n.Status.Allocatable)
	if offered.gpus() == 0 {
		return !n.Outdated
	}
	// Whole GPUs are advertised first, and only then partitioned.
	state := n.Labels[labelMIGState]
	settled := g.Labels[gpushare.MIGLabel] == "" || state == "success" || state == "failed"
	expected := newResources(g.GPUs)
	return !settled && !n.Outdated && offered.lacks(&expected) != ""
}

func isReady(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}) && !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(startupTaints, t.Key) })
}

func (g *group) hasGPUs() bool { return len(g.GPUs) > 0 }

// secured is how many replicas have capacity on the host.
func (g *group) secured() int { return g.Replicas - g.Waiting }

func (g *group) canGrow() bool { return g.secured()+g.proposed < g.Max }
