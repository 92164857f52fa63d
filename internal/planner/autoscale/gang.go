package autoscale

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// AnnotationGangSize, on the pods of one controller, has so many get their nodes together.
	AnnotationGangSize = "skerry.dev/gang-size"

	// A pod names the ProvisioningRequest that was made for it in either of these.
	annotationConsumes     = "autoscaling.x-k8s.io/consume-provisioning-request"
	annotationConsumesBeta = "cluster-autoscaler.kubernetes.io/consume-provisioning-request"

	// MaxGangs is how many gangs one plan considers. The rest get their turn after these.
	MaxGangs = 32

	// gatherTime is how long a gang waits for more of its pods. Near a Job's end, no more come.
	gatherTime = 10 * time.Second
)

// A Request asks for room for pods that do not exist yet: a ProvisioningRequest.
type Request struct {
	Namespace, Name string
	Created         time.Time
	PodSets         []PodSet
	// Booked is true if it has been told that the room is there.
	Booked bool
	// CheckOnly adds no node.
	CheckOnly bool
}

// A PodSet is like pods.
type PodSet struct {
	Template *corev1.PodTemplateSpec
	Count    int
}

// Key names the request's entry in a Plan's Gangs.
func (r Request) Key() string { return gangKey("request", r.Namespace, r.Name) }

// A gang is pods that get their nodes together or not at all.
type gang struct {
	key     string
	request *Request
	// size is how many real pods to expect, and members how many there are.
	size, members int
	// oldest and newest are the creation times of those that are pending.
	oldest, newest time.Time
}

// gangKey is short and holds nothing of the tenant's words, since it is stored on the host.
func gangKey(parts ...string) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func gangOf(p *corev1.Pod) (key string, size int) {
	if name := cmp.Or(p.Annotations[annotationConsumes], p.Annotations[annotationConsumesBeta]); name != "" {
		return Request{Namespace: p.Namespace, Name: name}.Key(), 0
	}
	size, _ = strconv.Atoi(p.Annotations[AnnotationGangSize]) // What is no number makes no gang.
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil && size > 1 {
		return gangKey("owner", string(owner.UID)), size
	}
	return "", 0
}

// AddRequest records a stand-in for each pod of a request. Add requests before pods.
func (w *Workload) AddRequest(r Request) error {
	total := len(w.pending)
	for _, set := range r.PodSets {
		if total += set.Count; total > MaxPending {
			return ErrFull
		}
	}
	var pods []*Pod
	for _, set := range r.PodSets {
		if err := w.add(&pods, templatePod(r.Namespace, r.Name, set.Template)); err != nil {
			return err
		}
		first := pods[len(pods)-1]
		first.gang, first.standIn = r.Key(), true
		for range set.Count - 1 {
			pods = append(pods, new(*first))
		}
	}
	w.pending = append(w.pending, pods...)
	w.gangs[r.Key()] = &gang{key: r.Key(), request: &r}
	return nil
}

// joinGang notes a real pod. It takes the place of one of its request's
// stand-ins, or the job would be given nodes twice.
func (w *Workload) joinGang(pod *Pod, p *corev1.Pod) {
	key, size := gangOf(p)
	if key == "" || pod.terminating {
		return
	}
	if w.gangs[key] == nil {
		w.gangs[key] = &gang{key: key}
	}
	g := w.gangs[key]
	pod.gang, g.size, g.members = key, size, g.members+1
	if created := p.CreationTimestamp.Time; pod.node == "" {
		if g.oldest.IsZero() || created.Before(g.oldest) {
			g.oldest = created
		}
		if created.After(g.newest) {
			g.newest = created
		}
	}
	if g.request == nil {
		return
	}
	standsIn := func(o *Pod) bool { return o.standIn && o.gang == key }
	i := slices.IndexFunc(w.pending, func(o *Pod) bool { return standsIn(o) && o.requests.gpus() == pod.requests.gpus() })
	if i < 0 {
		i = slices.IndexFunc(w.pending, standsIn)
	}
	if i >= 0 {
		w.pending = slices.Delete(w.pending, i, i+1)
	}
}

// A Standing says how far a gang is.
type Standing struct {
	State GangState
	// Groups are those whose nodes wait for capacity.
	Groups []string
	// Message says why it is Refused or Deferred.
	Message string
}

// A GangState is how far a gang is.
type GangState int

// The states. A gang that has no entry is not planned for.
const (
	// Consumed means that all of a request's pods have come.
	Consumed GangState = iota + 1
	// Provisioned means that running nodes have room for all its pods.
	Provisioned
	// Arriving means that its nodes are on their way, and Waiting that the host has no room for them.
	Arriving
	Waiting
	// Deferred means that its groups cannot grow enough now, and Refused that none suits it.
	Deferred
	Refused
)

// splitGangs separates the pending pods of gangs from the others, and returns the
// gangs in the order of their turns: started ones, booked ones, then by age.
func (m *model) splitGangs(w *Workload, skip map[string]bool, plan *Plan) (single []*resident, gangs []*gang, pods map[string][]*resident) {
	pods = map[string][]*resident{}
	for _, p := range m.residents(w.pending) {
		if p.gang == "" {
			single = append(single, p)
		} else {
			pods[p.gang] = append(pods[p.gang], p)
		}
	}
	for key, g := range w.gangs {
		switch members := pods[key]; {
		case g.request != nil && !slices.ContainsFunc(members, func(p *resident) bool { return p.standIn }):
			plan.Gangs[key] = Standing{State: Consumed}
		case g.members < g.size && m.now.Sub(g.newest) < gatherTime:
			plan.Gathering = true
			continue
		}
		if len(pods[key]) > 0 && !skip[key] {
			gangs = append(gangs, g)
		}
	}
	turn := func(g *gang) (int, time.Time) {
		switch {
		case g.request == nil:
			return 0, g.oldest
		case g.request.Booked:
			return 0, g.request.Created
		}
		return 1, g.request.Created
	}
	slices.SortFunc(gangs, func(a, b *gang) int {
		classA, sinceA := turn(a)
		classB, sinceB := turn(b)
		return cmp.Or(classA-classB, sinceA.Compare(sinceB), cmp.Compare(a.key, b.key))
	})
	return single, gangs[:min(len(gangs), MaxGangs)], pods
}

// placeGang finds nodes for all of a gang's pods, or leaves the model as it was.
func (m *model) placeGang(g *gang, pods []*resident, plan *Plan) Standing {
	undo, mark := m.checkpoint(), len(m.journal)
	left, checkOnly := m.pack(m.newQueue(pods), m.nodes), g.request != nil && g.request.CheckOnly
	if !checkOnly {
		_, left = m.grow(left, m.groups)
	}
	if len(left) > 0 {
		reason, message := m.explain(left[0].pods[0])
		undo()
		if checkOnly && reason == GroupsAtMax {
			message = "The cluster's nodes have no room for all the pods."
		}
		for _, p := range pods {
			if !p.standIn {
				plan.Unplaced = append(plan.Unplaced, Unplaced{p.Pod, reason, message})
			}
		}
		if reason == NoGroupFits && !checkOnly {
			return Standing{State: Refused, Message: message}
		}
		return Standing{State: Deferred, Message: message}
	}

	standing, added := Standing{State: Provisioned}, map[*group]int{}
	for _, mv := range m.journal[mark:] {
		n := mv.node
		if mv.pod == nil || mv.pod.daemon {
			continue
		}
		if n.stage != running {
			standing.State = max(standing.State, Arriving)
		}
		if n.stage == proposed && n.group.Waiting > 0 && !slices.Contains(standing.Groups, n.group.Name) {
			standing.State, standing.Groups = Waiting, append(standing.Groups, n.group.Name)
		}
		// One that counts as arriving may only be awaiting the pool's first word on it.
		if n.source == nil && !n.needed {
			added[n.group]++
		}
		n.needed = true
	}
	for group, nodes := range added {
		if group.hasGPUs() {
			group.gangs = append(group.gangs, Gang{g.key, nodes})
		}
	}
	return standing
}
