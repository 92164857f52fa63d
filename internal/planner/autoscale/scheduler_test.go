package autoscale

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"

	"github.com/skerry-dev/skerry/test/apiserver"
)

// schedulerConfig keeps every filter. Node preferences outweigh all other
// scores, so that a pod can be directed to one of the nodes that pass them.
const schedulerConfig = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 5000, burst: 5000}
leaderElection: {leaderElect: false}
percentageOfNodesToScore: 100
parallelism: 1
podMaxBackoffSeconds: 1
profiles:
- plugins:
    postFilter: {disabled: [{name: "*"}]}
    score: {enabled: [{name: NodeAffinity, weight: 100}]}
`

// A court is a real API server and kube-scheduler.
type court struct {
	t      *testing.T
	server *apiserver.Server
	client kubernetes.Interface
	pods   corelisters.PodNamespaceLister
}

func newCourt(t *testing.T) *court {
	t.Helper()
	// No controller runs that would lift a new node's taint or make service
	// accounts. Events would double the writes.
	server := apiserver.Start(t, apiserver.Bare, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,Priority",
		"--runtime-config=events.k8s.io/v1=false", "--enable-priority-and-fairness=false")
	config := rest.CopyConfig(server.Config)
	config.QPS, config.ContentType = -1, runtime.ContentTypeProtobuf
	client := kubernetes.NewForConfigOrDie(config)

	factory := informers.NewSharedInformerFactory(client, 0)
	c := &court{t: t, server: server, client: client, pods: factory.Core().V1().Pods().Lister().Pods("default")}
	factory.Start(t.Context().Done())
	t.Cleanup(factory.Shutdown)
	return c
}

func (c *court) startScheduler() {
	dir := c.t.TempDir()
	kubeconfig, config := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "config.yaml")
	c.must(os.WriteFile(kubeconfig, c.server.Kubeconfig, 0o600))
	c.must(os.WriteFile(config, fmt.Appendf(nil, schedulerConfig, kubeconfig), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	c.must(err)

	cmd := exec.CommandContext(c.t.Context(), c.server.Release.Path("kube-scheduler"), "--config="+config, "--secure-port=0")
	cmd.Stderr = log
	c.must(cmd.Start())
	c.t.Cleanup(func() {
		_ = cmd.Wait() // It is killed when the test ends.
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); c.t.Failed() {
			c.t.Logf("kube-scheduler:\n%s", text[:min(len(text), 2000)])
		}
	})
}

func (c *court) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func inParallel[T any](c *court, items []T, do func(context.Context, T) error) {
	c.t.Helper()
	g, ctx := errgroup.WithContext(c.t.Context())
	g.SetLimit(16)
	for _, item := range items {
		g.Go(func() error { return do(ctx, item) })
	}
	c.must(g.Wait())
}

func (c *court) createPods(pods []*corev1.Pod) {
	c.t.Helper()
	inParallel(c, pods, func(ctx context.Context, p *corev1.Pod) error {
		_, err := c.client.CoreV1().Pods(p.Namespace).Create(ctx, p, metav1.CreateOptions{})
		return err
	})
}

func (c *court) deletePods(pods []*corev1.Pod) {
	c.t.Helper()
	inParallel(c, pods, func(ctx context.Context, p *corev1.Pod) error {
		return c.client.CoreV1().Pods(p.Namespace).Delete(ctx, p.Name, metav1.DeleteOptions{})
	})
}

func (c *court) createNodes(nodes []Node) {
	c.t.Helper()
	inParallel(c, nodes, func(ctx context.Context, n Node) error {
		_, err := c.client.CoreV1().Nodes().Create(ctx, n.Node, metav1.CreateOptions{})
		return err
	})
}

// sync returns once the scheduler has seen everything created so far. Each of
// its watches is ordered, so it is enough that it schedules a newer pod on a
// newer node.
func (c *court) sync(name string) {
	c.t.Helper()
	c.createNodes([]Node{member(pool(name, ""), name)})
	marker := pods(1, name, "", selecting("pool", name))
	c.createPods(marker)
	c.await("pod "+name, func() bool { p, err := c.pods.Get(marker[0].Name); return err == nil && p.Spec.NodeName != "" })
}

// verdict waits until the scheduler has bound a pod or given up on it.
func (c *court) verdict(name string) (node, refusal string) {
	c.t.Helper()
	c.await("a verdict on pod "+name, func() bool {
		p, err := c.pods.Get(name)
		if err != nil {
			return false
		}
		if node = p.Spec.NodeName; node == "" && NeedsNode(p) {
			refusal = p.Status.Conditions[0].Message
		}
		return node != "" || refusal != ""
	})
	return node, refusal
}

func (c *court) await(what string, done func() bool) {
	c.t.Helper()
	err := wait.PollUntilContextTimeout(c.t.Context(), 50*time.Millisecond, 5*time.Minute, true, func(context.Context) (bool, error) { return done(), nil })
	if err != nil {
		c.t.Fatalf("waiting for %s: %v", what, err)
	}
}
