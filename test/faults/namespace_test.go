package faults

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// Each namespace is torn down while the next one's cluster is being made.
func TestANamespaceGoesWhateverIsDeletedFirst(t *testing.T) {
	harness.Sandbox(t).NeedMinors(oldMinor)
	dice := rand.New(rand.NewPCG(*seed, 1))
	going := &life{T: t}
	going.create()
	going.audit()
	for range max(1, *total/perRound) {
		parts, order, collector := going.parts(), "", going.ns.AsGarbageCollector()
		coming := &life{T: t}
		coming.create()
		for _, i := range dice.Perm(len(parts)) {
			order += fmt.Sprintf(" %T", parts[i])
			must.Succeed(t, client.IgnoreNotFound(collector.TryDelete(parts[i])))
		}
		t.Log("deleted, in this order:" + order)
		going.ns.WaitGone(going.ns.Object())
		coming.audit()
		going = coming
	}
}

// parts returns one of each thing that a cluster is made of, and its namespace.
func (l *life) parts() []client.Object {
	controlPlanes, pools, addons := &infra.ControlPlaneList{}, &infra.NodePoolList{}, &infra.AddonList{}
	l.ns.List(controlPlanes)
	l.ns.List(pools)
	l.ns.List(addons)
	name := controlPlanes.Items[0].Name
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: l.ns.Name, Name: name} }
	return []client.Object{
		l.cluster, &controlPlanes.Items[0], &pools.Items[0], &addons.Items[0], &l.ns.VMs()[0],
		&kamaji.TenantControlPlane{ObjectMeta: named(name)},
		&corev1.Secret{ObjectMeta: named(kamaji.DataStoreSecret(name))}, &corev1.Secret{ObjectMeta: named(kamaji.AdminSecret(name))},
		l.ns.Object(),
	}
}
