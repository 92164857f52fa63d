package setup

import (
	"context"
	"slices"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

func TestAfterAStartOnlySettledResourcesWait(t *testing.T) {
	pool := func(name string, ready xpv2.Condition) client.Object {
		p := &infra.NodePool{ObjectMeta: metav1.ObjectMeta{Name: name, Generation: 2}}
		p.SetConditions(ready)
		return p
	}
	kube := fake.NewClientBuilder().WithScheme(host.NewScheme()).WithObjects(
		pool("settled", xpv2.Available().WithObservedGeneration(2)),
		pool("resized", xpv2.Available().WithObservedGeneration(1)),
		pool("unready", xpv2.Unavailable().WithObservedGeneration(2)),
	).Build()
	clock := clocktesting.NewFakeClock(start)
	var done []string
	r := urgentFirst(Options{Clock: clock, Tenants: tenant.NewPool(t.Context()), CatchUp: true}, kube, scope.Namespaced.NodePools,
		reconcile.Func(func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
			done = append(done, request.Name)
			return reconcile.Result{}, nil
		}))

	for waiting := []string{"settled", "resized", "unready"}; len(waiting) > 0 && clock.Since(start) < longestCatchUp; clock.Step(lull) {
		waiting = slices.DeleteFunc(waiting, func(name string) bool {
			result, _ := r.Reconcile(t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
			return result.RequeueAfter == 0
		})
	}
	if want := []string{"resized", "unready", "settled"}; !slices.Equal(done, want) {
		t.Errorf("the order is %v, want %v", done, want)
	}
}
