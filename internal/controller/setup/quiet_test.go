package setup

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A laggingHost shows one version of a pod, however often that is updated.
type laggingHost struct {
	client.Client
	cached  *corev1.Pod
	updates *countedUpdates
}

func (h laggingHost) Get(_ context.Context, _ client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	h.cached.DeepCopyInto(into.(*corev1.Pod))
	return nil
}

func (h laggingHost) Status() client.SubResourceWriter { return h.updates }

type countedUpdates struct {
	client.SubResourceWriter
	count int
}

func (u *countedUpdates) Update(_ context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	u.count++
	object.SetResourceVersion("10")
	return nil
}

func TestAStatusThatGoesBackIsSentWhileTheCacheLags(t *testing.T) {
	host := laggingHost{cached: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "a", ResourceVersion: "9"}}, updates: &countedUpdates{}}
	quiet := quietClient{host, cache.NewExpiring(), unpaced{}, nil}
	update := func(message string, want int) {
		t.Helper()
		pod := host.cached.DeepCopy()
		pod.Status.Message = message
		if err := quiet.Status().Update(t.Context(), pod); err != nil || host.updates.count != want {
			t.Fatalf("%d updates were sent, want %d: %v", host.updates.count, want, err)
		}
	}
	update("", 0)
	update("broken", 1)
	update("", 2)
	host.cached.ResourceVersion = "10"
	update("", 2)
}
