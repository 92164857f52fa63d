package harness

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/test/must"
)

// Busybox is an image that every real machine of the sandbox holds.
const Busybox = "docker.io/library/busybox:stable"

// An API is access to one cluster, the host or a tenant. Nothing is cached.
type API struct {
	client.WithWatch
	Clientset kubernetes.Interface
	Config    *rest.Config
}

// NewAPI connects to a cluster, through the sandbox's proxy if there is one.
func NewAPI(config *rest.Config) (*API, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if sandbox != nil {
		config.Proxy = sandbox.Proxy
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: host.NewScheme()})
	if err != nil {
		return nil, fmt.Errorf("cannot create a client: %w", err)
	}
	clientset, err := kubernetes.NewForConfig(config)
	return &API{WithWatch: c, Clientset: clientset, Config: config}, err
}

// As returns the same cluster as another user sees it.
func (a *API) As(t testing.TB, user string, groups ...string) *API {
	t.Helper()
	config := rest.CopyConfig(a.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: groups}
	other, err := NewAPI(config)
	must.Succeed(t, err)
	return other
}

// ReadyNodes lists the nodes that are Ready.
func (a *API) ReadyNodes(ctx context.Context, options ...client.ListOption) ([]corev1.Node, error) {
	var all corev1.NodeList
	err := a.List(ctx, &all, options...)
	var ready []corev1.Node
	for _, node := range all.Items {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
				ready = append(ready, node)
			}
		}
	}
	return ready, err
}

// WaitNodes waits until exactly that many nodes are Ready, and returns them.
func (a *API) WaitNodes(t testing.TB, want int, options ...client.ListOption) (nodes []corev1.Node) {
	t.Helper()
	Eventually(t, fmt.Sprint(want, " Ready nodes"), func() (err error) {
		if nodes, err = a.ReadyNodes(t.Context(), options...); err == nil && len(nodes) != want {
			err = fmt.Errorf("%d are Ready", len(nodes))
		}
		return err
	})
	return nodes
}

// RunPod runs a shell script in a pod, and returns its log. It takes a real machine.
func (a *API) RunPod(t testing.TB, name, script string) (log string) {
	t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: Busybox, Command: []string{"sh", "-c", script}}},
		},
	}
	// A new cluster refuses pods until it has its default ServiceAccount.
	Eventually(t, "the pod to be accepted", func() error { return a.Create(t.Context(), pod) })
	Eventually(t, "the pod's log", func() error {
		if err := a.Get(t.Context(), client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		if pod.Status.Phase != corev1.PodSucceeded {
			return fmt.Errorf("its status is\n%s", toYAML(pod.Status))
		}
		raw, err := a.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(name, &corev1.PodLogOptions{}).DoRaw(t.Context())
		log = strings.TrimSpace(string(raw))
		return err
	})
	return log
}
