package autoscale

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// The limits of a Workload. Whoever runs a cluster decides what is in it, so
// they bound what one cluster can cost the process that plans for all.
const (
	// MaxPending is how many pending pods one plan considers. The rest get
	// their turn as these are scheduled.
	MaxPending = 5000

	// MaxBytes bounds an estimate of the memory that a Workload holds.
	MaxBytes = 48 << 20
)

// ErrFull means that a Workload has reached one of its limits.
var ErrFull = errors.New("the cluster holds more than the autoscaler reads")

// A Workload holds what the planner needs of a cluster's pods and of the
// objects that govern them. It keeps none of the objects it is given, and
// pods that ask for the same things share one record of them.
//
// Add volumes before the pods that use them.
type Workload struct {
	bound, pending, daemons []*Pod
	budgets                 []budget
	namespaces              map[string]labels.Set
	volumes                 map[types.NamespacedName]*corev1.NodeSelector
	gpuClasses              map[string]bool
	claims                  map[types.NamespacedName]*claim
	gangs                   map[string]*gang

	shapes     map[digest]*shape
	placements map[digest]*placement
	bytes      int
}

type digest [sha256.Size]byte

// A budget is a PodDisruptionBudget.
type budget struct {
	namespace, name string
	selector        labels.Selector
	allowed         int
}

// NewWorkload returns an empty Workload.
func NewWorkload() *Workload {
	return &Workload{
		namespaces: map[string]labels.Set{},
		volumes:    map[types.NamespacedName]*corev1.NodeSelector{},
		gpuClasses: map[string]bool{},
		claims:     map[types.NamespacedName]*claim{},
		gangs:      map[string]*gang{},
		shapes:     map[digest]*shape{},
		placements: map[digest]*placement{},
	}
}

// AddPod records a pod that takes room on a node, or that waits for one.
func (w *Workload) AddPod(p *corev1.Pod) error {
	if p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed {
		return nil
	}
	list := &w.bound
	if nodeOf(p) == "" {
		if !NeedsNode(p) {
			return nil
		}
		if len(w.pending) == MaxPending {
			return ErrFull
		}
		list = &w.pending
	}
	return w.add(list, p)
}

// AddDaemonSet records a pod that every new node it suits will have to run.
func (w *Workload) AddDaemonSet(ds *appsv1.DaemonSet) error {
	if ds.DeletionTimestamp != nil {
		return nil
	}
	return w.add(&w.daemons, daemonPod(ds))
}

// AddBudget records a limit on evictions.
func (w *Workload) AddBudget(b *policyv1.PodDisruptionBudget) error {
	if err := w.charge(b.Spec.Size()); err != nil {
		return err
	}
	allowed := int(b.Status.DisruptionsAllowed)
	if b.Status.ObservedGeneration < b.Generation {
		allowed = 0 // The eviction API refuses, too.
	}
	w.budgets = append(w.budgets, budget{b.Namespace, b.Name, parseSelector(b.Spec.Selector), allowed})
	return nil
}

// AddNamespace records labels that pod affinity may select namespaces by.
func (w *Workload) AddNamespace(ns *corev1.Namespace) error {
	if err := w.charge(labelBytes(ns.Labels)); err != nil {
		return err
	}
	w.namespaces[ns.Name] = ns.Labels
	return nil
}

// AddVolume records the nodes to which a bound volume ties its pods.
func (w *Workload) AddVolume(pv *corev1.PersistentVolume) error {
	claim, affinity := pv.Spec.ClaimRef, pv.Spec.NodeAffinity
	if pv.Status.Phase != corev1.VolumeBound || claim == nil || affinity == nil || affinity.Required == nil {
		return nil
	}
	if err := w.charge(affinity.Size()); err != nil {
		return err
	}
	w.volumes[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] = affinity.Required
	return nil
}

func (w *Workload) add(list *[]*Pod, p *corev1.Pod) error {
	if err := w.charge(labelBytes(p.Labels)); err != nil {
		return err
	}
	pod := newPod(p)
	claimed, shared := w.claimedGPUs(p)
	if shared && pod.node == "" {
		return nil
	}
	var err error
	if pod.shape, err = w.shapeOf(p, pod, claimed); err != nil {
		return err
	}
	w.joinGang(pod, p)
	*list = append(*list, pod)
	return nil
}

func (w *Workload) shapeOf(p *corev1.Pod, pod *Pod, claimedGPUs int64) (*shape, error) {
	where := placementSpec(p)
	if pod.daemon && pod.node != "" {
		where = &corev1.PodSpec{} // Each names its own node, and none ever moves.
	}
	var volumes []*corev1.NodeSelector
	for _, v := range p.Spec.Volumes {
		if c := v.PersistentVolumeClaim; c != nil {
			if s := w.volumes[types.NamespacedName{Namespace: p.Namespace, Name: c.ClaimName}]; s != nil {
				volumes = append(volumes, s)
			}
		}
	}
	parts := []message{where}
	for _, s := range volumes {
		parts = append(parts, s)
	}
	pl, err := intern(w, w.placements, parts, func() *placement { return newPlacement(len(w.placements), where, volumes) })
	if err != nil {
		return nil, err
	}
	what := shapeSpec(p, claimedGPUs)
	parts = append(slices.Clip(parts), what, &metav1.ObjectMeta{Namespace: p.Namespace})
	return intern(w, w.shapes, parts, func() *shape { return newShape(p.Namespace, what, pl) })
}

// A message is an API type. Its encoding is canonical, so it can be a key.
type message interface{ Marshal() ([]byte, error) }

// intern returns the one value that stands for the given messages.
func intern[T any](w *Workload, known map[digest]*T, parts []message, build func() *T) (*T, error) {
	var encoded []byte
	for _, m := range parts {
		b, err := m.Marshal()
		if err != nil {
			return nil, fmt.Errorf("cannot encode a pod's constraints: %w", err)
		}
		encoded = append(append(encoded, b...), 0)
	}
	key := sha256.Sum256(encoded)
	if v, ok := known[key]; ok {
		return v, nil
	}
	if err := w.charge(len(encoded)); err != nil {
		return nil, err
	}
	known[key] = build()
	return known[key], nil
}

// charge accounts for one record, given its size on the wire. Parsed, it
// takes several times that.
func (w *Workload) charge(wireBytes int) error {
	const perRecord, growth = 512, 6
	total := w.bytes + perRecord + growth*wireBytes
	if total > MaxBytes {
		return ErrFull
	}
	w.bytes = total
	return nil
}

func labelBytes(set map[string]string) int {
	var n int
	for k, v := range set {
		n += len(k) + len(v) + 4
	}
	return n
}

// parseSelector treats a selector that does not parse as selecting nothing.
// The API server admits none such.
func parseSelector(s *metav1.LabelSelector) labels.Selector {
	parsed, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return parsed
}
