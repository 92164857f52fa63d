package autoscale

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func request(name string, count int, changes ...func(*Request)) Request {
	template := &corev1.PodTemplateSpec{Spec: pods(1, name, oneGPU)[0].Spec}
	return with(Request{Namespace: "default", Name: name, Created: now, PodSets: []PodSet{{template, count}}}, changes)
}

func booked(r *Request) { r.Booked = true }

func (w world) planWith(t *testing.T, prepare func(*Workload)) Plan {
	t.Helper()
	s := w.snapshot(t)
	s.Workload = NewWorkload()
	prepare(s.Workload)
	addAll(t, w.pods, s.Workload.AddPod)
	return decide(t, s)
}

func TestGangs(t *testing.T) {
	g := gpu()
	two := []Node{member(g, "a", idleFor(time.Hour)), member(g, "b", idleFor(time.Hour))}
	consuming := annotated(annotationConsumes, "job")
	ofSize := annotated(AnnotationGangSize, "4")
	created := func(ago time.Duration) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.CreationTimestamp = metav1.NewTime(now.Add(-ago)) }
	}
	for name, c := range map[string]struct {
		world
		requests []Request
		replicas int
		gangs    []int
		state    GangState
		removed  int
	}{
		"a request gets all its nodes as one": {world: world{groups: []Group{g}}, requests: []Request{request("job", 4)}, replicas: 4, gangs: []int{4}, state: Arriving},
		"also before the pool has answered":   {world: world{groups: []Group{gpu(sized(4))}}, requests: []Request{request("job", 4)}, replicas: 4, gangs: []int{4}, state: Arriving},
		"or none":                             {world: world{groups: []Group{gpu(atMost(3))}}, requests: []Request{request("job", 4)}, state: Deferred},
		"one that no group suits fails":       {world: world{groups: []Group{small()}}, requests: []Request{request("job", 4)}, state: Refused},
		"a check adds no node":                {world: world{groups: []Group{g}}, requests: []Request{request("job", 1, func(r *Request) { r.CheckOnly = true })}, state: Deferred},
		"gangs follow single pods, by age": {
			world:    world{groups: []Group{g}, pods: pods(1, "single", oneGPU)},
			requests: []Request{request("job", 4), request("older", 2, func(r *Request) { r.Created = now.Add(-time.Minute) })},
			replicas: 7, gangs: []int{2, 4}, state: Arriving,
		},
		"booked nodes are not scaled down": {world: world{groups: []Group{gpu(sized(2))}, nodes: two}, requests: []Request{request("job", 2, booked)}, replicas: 2, state: Provisioned},
		"nor counted twice as the pods come": {
			world:    world{groups: []Group{gpu(sized(2))}, nodes: two, pods: pods(1, "job", oneGPU, consuming, on("a"))},
			requests: []Request{request("job", 2, booked)}, replicas: 2, state: Provisioned,
		},
		"which ends the booking": {
			world:    world{groups: []Group{gpu(sized(2))}, nodes: two, pods: pods(2, "job", oneGPU, consuming)},
			requests: []Request{request("job", 2, booked)}, replicas: 2, state: Consumed,
		},
		"a gang that waits keeps no idle node, and asks for the rest": {
			world:    world{groups: []Group{gpu(sized(4), waiting(2))}, nodes: two},
			requests: []Request{request("job", 4)}, replicas: 4, gangs: []int{4}, state: Waiting, removed: 2,
		},
		"annotated pods are a gang":       {world: world{groups: []Group{g}, pods: pods(4, "job", oneGPU, ofSize, created(0))}, replicas: 4, gangs: []int{4}},
		"once they are all there":         {world: world{groups: []Group{g}, pods: pods(3, "job", oneGPU, ofSize, created(0))}},
		"or no more have come in a while": {world: world{groups: []Group{g}, pods: pods(3, "job", oneGPU, ofSize, created(gatherTime))}, replicas: 3, gangs: []int{3}},
	} {
		t.Run(name, func(t *testing.T) {
			plan := c.planWith(t, func(w *Workload) { addAll(t, c.requests, w.AddRequest) })
			size := plan.Sizes[c.groups[0].Name]
			var gangs []int
			for _, gang := range size.Gangs {
				gangs = append(gangs, gang.Nodes)
			}
			if state := plan.Gangs[request("job", 1).Key()].State; size.Replicas != c.replicas || !slices.Equal(gangs, c.gangs) || state != c.state || len(size.Remove) != c.removed {
				t.Errorf("got %+v in state %d", size, state)
			}
		})
	}
}

func TestAnIdleNodeThatOthersWantGoesAtOnce(t *testing.T) {
	g, wanted := gpu(sized(2)), func(n *Node) { n.Wanted = true }
	plan := world{groups: []Group{g}, nodes: []Node{member(g, "idle", wanted), member(g, "busy", wanted)}, pods: pods(1, "job", oneGPU, on("busy"))}.plan(t)
	if got := plan.Sizes["gpu"].Remove; !slices.Equal(got, []string{"idle"}) || plan.Uses["busy"].Share != 1 || plan.Uses["idle"].Share != 0 {
		t.Errorf("it removes %v, with the uses %v", got, plan.Uses)
	}
}

func TestPodsThatClaimGPUs(t *testing.T) {
	claiming := func(name string) func(*corev1.Pod) {
		return func(p *corev1.Pod) {
			p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "c", ResourceClaimName: &name}}
		}
	}
	prepare := func(w *Workload) {
		for class, driver := range map[string]string{"gpus": "gpu.nvidia.com", "nics": "nic.example.com"} {
			c, claim := &resourcev1.DeviceClass{}, &resourcev1.ResourceClaim{}
			c.Name, claim.Namespace, claim.Name = class, "default", class
			c.Spec.Selectors = []resourcev1.DeviceSelector{{CEL: &resourcev1.CELDeviceSelector{Expression: "device.driver == '" + driver + "'"}}}
			claim.Spec.Devices.Requests = []resourcev1.DeviceRequest{{Exactly: &resourcev1.ExactDeviceRequest{DeviceClassName: class, Count: 1}}}
			addAll(t, []*resourcev1.DeviceClass{c}, w.AddDeviceClass)
			addAll(t, []*resourcev1.ResourceClaim{claim}, w.AddClaim)
		}
	}
	empty, one := []Group{small(), gpu()}, []Group{small(), gpu(sized(1))}
	idle := []Node{member(gpu(), "a", idleFor(time.Hour))}
	for name, c := range map[string]struct {
		world
		want map[string]int
	}{
		"wake an empty group, once for a shared claim": {world{groups: empty, pods: pods(3, "job", "cpu=1", claiming("gpus"))}, map[string]int{"gpu": 1}},
		"but not for another kind of device":           {world{groups: empty, pods: pods(1, "job", "cpu=1", claiming("nics"))}, map[string]int{"small": 1}},
		"keep their node":                              {world{groups: one, nodes: idle, pods: pods(1, "job", "cpu=1", claiming("gpus"), on("a"))}, map[string]int{"gpu": 1}},
		"even if the claim cannot be read":             {world{groups: one, nodes: idle, pods: pods(1, "job", "cpu=1", claiming("unknown"), on("a"))}, map[string]int{"gpu": 1}},
	} {
		if plan := c.planWith(t, prepare); !maps.Equal(replicas(plan), c.want) || len(plan.Idle) > 0 {
			t.Errorf("%s: got %v, with %v idle", name, replicas(plan), plan.Idle)
		}
	}
}
