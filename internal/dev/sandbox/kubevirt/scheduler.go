package kubevirt

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helper "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A scheduler places launcher pods, and words its refusals as kube-scheduler does.
type scheduler struct {
	mu sync.Mutex
	// placed remembers each choice at once, which a cache would not.
	placed map[client.ObjectKey]placement
	used   map[string]usage
}

// usage is in thousandths of each resource.
type usage map[corev1.ResourceName]int64

type placement struct {
	host  string
	needs usage
}

func newScheduler() *scheduler {
	return &scheduler{placed: map[client.ObjectKey]placement{}, used: map[string]usage{}}
}

// place chooses the emptiest host that fits, or says why none does.
func (s *scheduler) place(pod *corev1.Pod, nodes []corev1.Node) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := client.ObjectKeyFromObject(pod)
	if earlier, found := s.placed[key]; found {
		return earlier.host, nil
	}
	needs := usage{corev1.ResourcePods: 1000}
	for name, quantity := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		needs[name] = quantity.MilliValue()
	}

	nodes = hostsOf(pod.Namespace, nodes)
	best, refusals := "", map[string]int{}
	for _, node := range nodes {
		reasons := s.misfits(pod, needs, &node)
		for _, reason := range reasons {
			refusals[reason]++
		}
		if len(reasons) == 0 && (best == "" || s.used[node.Name][corev1.ResourceMemory] < s.used[best][corev1.ResourceMemory]) {
			best = node.Name
		}
	}
	if best == "" {
		return "", unschedulable(len(nodes), refusals)
	}
	s.placed[key] = placement{host: best, needs: needs}
	s.charge(s.placed[key], 1)
	return best, nil
}

// release frees what a pod held, if anything.
func (s *scheduler) release(key client.ObjectKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p, found := s.placed[key]; found {
		s.charge(p, -1)
		delete(s.placed, key)
	}
}

func (s *scheduler) charge(p placement, sign int64) {
	if s.used[p.host] == nil {
		s.used[p.host] = usage{}
	}
	for name, amount := range p.needs {
		s.used[p.host][name] += sign * amount
	}
}

func (s *scheduler) misfits(pod *corev1.Pod, needs usage, node *corev1.Node) (reasons []string) {
	if node.Spec.Unschedulable {
		return []string{"node(s) were unschedulable"}
	}
	repels := func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }
	if taint, found := corev1helper.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, repels, false); found {
		return []string{fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)}
	}
	if matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node); err != nil || !matches {
		return []string{"node(s) didn't match Pod's node affinity/selector"}
	}
	// Only a migration's target has this label, and it names the source.
	if pod.Labels[virtv1.NodeNameLabel] == node.Name {
		return []string{"node(s) didn't match pod anti-affinity rules"}
	}
	for name, amount := range needs {
		if offered := node.Status.Allocatable[name]; s.used[node.Name][name]+amount > offered.MilliValue() {
			reasons = append(reasons, "Insufficient "+string(name))
		}
	}
	return reasons
}

// hostsOf returns the hosts reserved for a namespace, or else those for anyone.
func hostsOf(namespace string, nodes []corev1.Node) []corev1.Node {
	byOwner := map[string][]corev1.Node{}
	for _, node := range nodes {
		if _, isHost := node.Annotations[annotationDevices]; isHost {
			owner := node.Annotations[annotationNamespace]
			byOwner[owner] = append(byOwner[owner], node)
		}
	}
	if own := byOwner[namespace]; len(own) > 0 {
		return own
	}
	return byOwner[""]
}

func unschedulable(hosts int, refusals map[string]int) error {
	var reasons []string
	for reason, count := range refusals {
		reasons = append(reasons, fmt.Sprint(count, " ", reason))
	}
	slices.Sort(reasons)
	return fmt.Errorf("0/%[1]d nodes are available: %[2]s. preemption: 0/%[1]d nodes are available: %[1]d Preemption is not helpful for scheduling.", //nolint:staticcheck // kube-scheduler ends it so.
		hosts, strings.Join(reasons, ", "))
}
