// Package tenant connects to the clusters that Skerry makes. A tenant's admin
// controls everything that its API says, so every answer is bounded in time
// and in size.
package tenant

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// What the provider holds of one tenant, at most.
const (
	// MaxUnscheduledPods is how many waiting pods are seen at a time. The rest
	// come into view as those are scheduled.
	MaxUnscheduledPods = 5000
	// MaxNodes is the most Nodes that a tenant may have.
	MaxNodes = 5000

	maxPodTemplates = 1000
	maxMirrorBytes  = 32<<20 + MaxNodes*objectOverhead

	firstAnswer = 3 * time.Second
)

// ErrUnavailable is wrapped by errors that mean: the tenant's API does not
// answer, or not yet. Whoever watches the Pool is woken when it does.
var ErrUnavailable = errors.New("the tenant's API is not available")

// A Cluster is a connection to one tenant. It watches the tenant's Nodes and
// unscheduled Pods. What it returns of them is shared: copy before changing.
type Cluster struct {
	// Clientset's requests time out.
	Clientset kubernetes.Interface
	// Config is for clients of other libraries. It has the same bounds.
	Config *rest.Config

	// Dynamic is for kinds that Clientset lacks.
	Dynamic dynamic.Interface

	// watchTemplates starts the mirror of PodTemplates, which few tenants need.
	watchTemplates func()
	templates      *mirror[*corev1.PodTemplate]
	nodes          *mirror[*corev1.Node]
	pods           *mirror[*corev1.Pod]
	stop           context.CancelFunc
	// tried is closed after the first list of Nodes, or after firstAnswer.
	tried <-chan struct{}
}

// open starts watching a tenant, and calls changed on every change.
func open(ctx context.Context, config *rest.Config, changed func(Subject)) (*Cluster, error) {
	bounded := Bound(config)
	// Watches last longer than a request may, and bound themselves.
	watching := rest.CopyConfig(bounded)
	watching.Timeout = 0
	watching.ContentType = runtime.ContentTypeProtobuf

	clientset, err := kubernetes.NewForConfig(bounded)
	watcher, watcherErr := corev1client.NewForConfig(watching)
	untyped, untypedErr := dynamic.NewForConfig(bounded)
	if err := errors.Join(err, watcherErr, untypedErr); err != nil {
		return nil, fmt.Errorf("cannot make a client for the tenant: %w", err)
	}

	nodes, pods := watcher.Nodes(), watcher.Pods(metav1.NamespaceAll)
	c := &Cluster{Clientset: clientset, Config: bounded, Dynamic: untyped}
	c.nodes = &mirror[*corev1.Node]{
		list:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return nodes.List(ctx, o) },
		watch: nodes.Watch, limit: MaxNodes, trim: trimNode,
		changed: func() { changed(Nodes) },
	}
	c.pods = &mirror[*corev1.Pod]{
		list:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return pods.List(ctx, o) },
		watch: pods.Watch, limit: MaxUnscheduledPods, trim: trimPod,
		fields:  "spec.nodeName=,status.phase=Pending",
		changed: func() { changed(UnscheduledPods) },
	}
	templates := watcher.PodTemplates(metav1.NamespaceAll)
	c.templates = &mirror[*corev1.PodTemplate]{
		list:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return templates.List(ctx, o) },
		watch: templates.Watch, limit: maxPodTemplates, trim: trimTemplate,
		changed: func() { changed(UnscheduledPods) },
	}

	ctx, c.stop = context.WithCancel(ctx)
	c.watchTemplates = sync.OnceFunc(func() { go c.templates.run(ctx, func() {}) })
	first, tried := context.WithTimeout(ctx, firstAnswer)
	c.tried = first.Done()
	go c.nodes.run(ctx, tried)
	go c.pods.run(ctx, func() {})
	return c, nil
}

// Nodes returns the tenant's Nodes, by name.
func (c *Cluster) Nodes() ([]*corev1.Node, error) {
	nodes, partial, err := c.nodes.snapshot()
	if err == nil && partial {
		// A Node that is merely out of view must not be taken for lost.
		return nil, fmt.Errorf("%w: it has more Nodes than the provider holds (%d, or as many as fit its memory): delete those that are not Skerry's", ErrUnavailable, MaxNodes)
	}
	return nodes, err
}

// UnscheduledPods returns up to MaxUnscheduledPods of the pods that have no node.
func (c *Cluster) UnscheduledPods() ([]*corev1.Pod, error) {
	pods, _, err := c.pods.snapshot()
	return pods, err
}

// PodTemplates returns the tenant's PodTemplates, and from then on watches them.
// A change of them counts as one of UnscheduledPods.
func (c *Cluster) PodTemplates() ([]*corev1.PodTemplate, error) {
	c.watchTemplates()
	templates, _, err := c.templates.snapshot()
	return templates, err
}

// ReachableSince is when the present, unbroken view of the Nodes began. It is
// zero during an outage.
func (c *Cluster) ReachableSince() time.Time { return c.nodes.syncedSince() }

func trimNode(node *corev1.Node) {
	node.ManagedFields, node.Status.Images = nil, nil
	for i := range node.Status.Conditions {
		node.Status.Conditions[i].LastHeartbeatTime = metav1.Time{}
	}
}

func trimPod(pod *corev1.Pod) {
	pod.ManagedFields = nil
	delete(pod.Annotations, corev1.LastAppliedConfigAnnotation)
	trimContainers(&pod.Spec)
}

func trimTemplate(template *corev1.PodTemplate) {
	template.ManagedFields, template.Annotations = nil, nil
	trimContainers(&template.Template.Spec)
}

func trimContainers(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			containers[i] = corev1.Container{Name: c.Name, Resources: c.Resources, Ports: c.Ports, RestartPolicy: c.RestartPolicy}
		}
	}
}

// UID asks the tenant for the UID of its kube-system namespace, which is as old as its data.
func (c *Cluster) UID(ctx context.Context) (types.UID, error) {
	namespace, err := c.Clientset.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	return namespace.GetUID(), err
}
