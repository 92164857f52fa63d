package setup

import (
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/scope"
)

func connectedQueue(t *testing.T, requeue *Requeuer, s scope.Scope) Queue {
	t.Helper()
	queue := workqueue.NewTypedRateLimitingQueue(Options{}.ControllerOptions().RateLimiter)
	t.Cleanup(queue.ShutDown)
	if err := requeue.Source(s).Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	return queue
}

func TestARequeueReachesTheControllerOfItsScopeOnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requeue := &Requeuer{}
		requeue.Now(client.ObjectKey{Name: "before-the-start"})
		namespaced, cluster := connectedQueue(t, requeue, scope.Namespaced), connectedQueue(t, requeue, scope.Cluster)

		requeue.Now(client.ObjectKey{Name: "a"})
		requeue.After(client.ObjectKey{Namespace: "team", Name: "b"}, time.Minute)
		synctest.Wait()
		if cluster.Len() != 1 || namespaced.Len() != 0 {
			t.Errorf("%d cluster-scoped and %d namespaced requests are due at once, want 1 and 0", cluster.Len(), namespaced.Len())
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		if namespaced.Len() != 1 {
			t.Error("the delayed request is not due after its delay")
		}
	})
}
