package autoscale

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	idleTime = 10 * time.Minute
	hostname = corev1.LabelHostname
	zone     = corev1.LabelTopologyZone
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// A world is a cluster as API objects.
type world struct {
	groups  []Group
	nodes   []Node
	pods    []*corev1.Pod
	daemons []*appsv1.DaemonSet
	budgets []*policyv1.PodDisruptionBudget
	volumes []*corev1.PersistentVolume
}

func (w world) snapshot(t testing.TB) Snapshot {
	t.Helper()
	workload := NewWorkload()
	addAll(t, w.volumes, workload.AddVolume)
	addAll(t, w.pods, workload.AddPod)
	addAll(t, w.daemons, workload.AddDaemonSet)
	addAll(t, w.budgets, workload.AddBudget)
	return Snapshot{Now: now, Groups: w.groups, Nodes: w.nodes, Workload: workload}
}

func (w world) plan(t testing.TB) Plan {
	t.Helper()
	return decide(t, w.snapshot(t))
}

func decide(t testing.TB, s Snapshot) Plan {
	t.Helper()
	plan, err := Decide(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func addAll[T any](t testing.TB, objects []T, add func(T) error) {
	t.Helper()
	for _, o := range objects {
		if err := add(o); err != nil {
			t.Fatal(err)
		}
	}
}

// replicas leaves out the empty groups.
func replicas(p Plan) map[string]int {
	sizes := map[string]int{}
	for name, s := range p.Sizes {
		if s.Replicas > 0 {
			sizes[name] = s.Replicas
		}
	}
	return sizes
}

// list parses "cpu=1 memory=2Gi".
func list(spec string) corev1.ResourceList {
	l := corev1.ResourceList{}
	for field := range strings.FieldsSeq(spec) {
		name, value, _ := strings.Cut(field, "=")
		l[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return l
}

func with[T any](v T, changes []func(*T)) T {
	for _, change := range changes {
		change(&v)
	}
	return v
}

func pool(name, size string, changes ...func(*Group)) Group {
	return with(Group{
		Name: name, Max: 10, IdleTime: idleTime, Labels: map[string]string{"pool": name},
		Allocatable: list("pods=110 ephemeral-storage=20Gi " + size),
	}, changes)
}

func sized(replicas int) func(*Group)  { return func(g *Group) { g.Replicas = replicas } }
func atMost(n int) func(*Group)        { return func(g *Group) { g.Max = n } }
func atLeast(n int) func(*Group)       { return func(g *Group) { g.Min = n } }
func waiting(n int) func(*Group)       { return func(g *Group) { g.Waiting = n } }
func offering(s string) func(*Group)   { return func(g *Group) { g.GPUs = list(s) } }
func labeled(k, v string) func(*Group) { return func(g *Group) { g.Labels[k] = v } }

func tainted(key string) func(*Group) {
	return func(g *Group) {
		g.Taints = append(g.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	}
}

// member is a ready node of a group.
func member(g Group, name string, changes ...func(*Node)) Node {
	allocatable := overlay(g.Allocatable, g.GPUs)
	return with(Node{Group: g.Name, Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: overlay(g.Labels, map[string]string{hostname: name})},
		Spec:       corev1.NodeSpec{Taints: g.Taints},
		Status: corev1.NodeStatus{
			Capacity: allocatable, Allocatable: allocatable,
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}}, changes)
}

func idleFor(d time.Duration) func(*Node) { return func(n *Node) { n.IdleSince = now.Add(-d) } }
func withoutGPUs(n *Node)                 { delete(n.Status.Allocatable, "nvidia.com/gpu") }
func notReady(n *Node)                    { n.Status.Conditions[0].Status = corev1.ConditionFalse }
func leaving(n *Node)                     { n.Leaving = true }

// pods returns the unschedulable pods of a ReplicaSet.
func pods(n int, app, requests string, changes ...func(*corev1.Pod)) []*corev1.Pod {
	var out []*corev1.Pod
	for i := range n {
		p := with(corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: "default", Name: fmt.Sprintf("%s-%d", app, i), Labels: map[string]string{"app": app},
				OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app, UID: "1", Controller: new(true)}},
			},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "main", Image: "example.com/app",
				Resources: corev1.ResourceRequirements{Requests: list(requests), Limits: list(requests)},
			}}},
			Status: corev1.PodStatus{Conditions: []corev1.PodCondition{
				{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable},
			}},
		}, changes)
		out = append(out, &p)
	}
	return out
}

func on(node string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.Spec.NodeName = node } }
func ofDaemonSet(p *corev1.Pod)        { p.OwnerReferences[0].Kind = "DaemonSet" }
func bare(p *corev1.Pod)               { p.OwnerReferences = nil }

func annotated(k, v string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { metav1.SetMetaDataAnnotation(&p.ObjectMeta, k, v) }
}

func selecting(k, v string) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = overlay(p.Spec.NodeSelector, map[string]string{k: v}) }
}

func tolerating(key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = append(p.Spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
}

func listening(port int32, protocol corev1.Protocol) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: port, HostPort: port, Protocol: protocol}}
	}
}

func mounting(source corev1.VolumeSource) func(*corev1.Pod) {
	return func(p *corev1.Pod) { p.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}} }
}

func affinityOf(p *corev1.Pod) *corev1.Affinity {
	if p.Spec.Affinity == nil {
		p.Spec.Affinity = &corev1.Affinity{}
	}
	return p.Spec.Affinity
}

func nodesWhere(key string, op corev1.NodeSelectorOperator, values ...string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
		{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: op, Values: values}}},
	}}
}

func requiring(s *corev1.NodeSelector) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		affinityOf(p).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: s}
	}
}

func podsOf(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func apartFrom(app, key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		affinityOf(p).PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: podsOf(app), TopologyKey: key}},
		}
	}
}

func beside(app, key string) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		affinityOf(p).PodAffinity = &corev1.PodAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: podsOf(app), TopologyKey: key}},
		}
	}
}

func spreadOver(key string, changes ...func(*corev1.TopologySpreadConstraint)) func(*corev1.Pod) {
	return func(p *corev1.Pod) {
		p.Spec.TopologySpreadConstraints = append(p.Spec.TopologySpreadConstraints, with(corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: podsOf(p.Labels["app"]),
		}, changes))
	}
}

func daemonSet(name, requests string, changes ...func(*corev1.Pod)) []*appsv1.DaemonSet {
	p := pods(1, name, requests, changes...)[0]
	return []*appsv1.DaemonSet{{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: name},
		Spec:       appsv1.DaemonSetSpec{Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: p.Labels}, Spec: p.Spec}},
	}}
}

func allowing(app string, evictions int32) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: app},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: podsOf(app)},
		Status:     policyv1.PodDisruptionBudgetStatus{DisruptionsAllowed: evictions},
	}
}

// Three groups that most cases draw on.
func small(changes ...func(*Group)) Group { return pool("small", "cpu=2 memory=8Gi", changes...) }
func large(changes ...func(*Group)) Group { return pool("large", "cpu=8 memory=32Gi", changes...) }

func gpu(changes ...func(*Group)) Group {
	return with(pool("gpu", "cpu=8 memory=32Gi ephemeral-storage=400Gi", offering("nvidia.com/gpu=1")), changes)
}
