package fleet

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/test/must"
)

func TestOneProviderServesEveryTeam(t *testing.T) {
	r := newRig(t)
	start := func() *provider { return r.startProvider(t, "--lease-duration=8s") }
	first := start()
	t.Run("hostile tenants hurt only themselves", r.hostileTenants)
	t.Run("alerts and dashboard use metrics that exist", func(t *testing.T) { r.servesItsMetrics(t, first) })
	t.Run("a standby takes over with no double action", func(t *testing.T) { r.handOver(t, first, start) })
}

const victim = "victim"

// addHostileClusters makes a cluster for each misbehaviour, and the victim with one node.
func (r *rig) addHostileClusters(t testing.TB) {
	r.addCluster(t, victim, 0, 1)
	for name := range misbehaviours {
		r.addCluster(t, name, 0, 1)
	}
	r.awaitConverged(t, 0)
	r.scaleUp(t, victim)
}

func (r *rig) turnHostile(t testing.TB) {
	for name, misbehaviour := range misbehaviours {
		misbehaviour(r, t, name, victim)
	}
	// These show that the provider has met the oversized record and the flood.
	await(t, func() error {
		addon, events := &infra.Addon{}, &corev1.EventList{}
		must.Succeed(t, r.host.Get(t.Context(), client.ObjectKey{Namespace: "inflates", Name: "addon0"}, addon))
		if said := addon.GetCondition(xpv2.TypeReady).Message + addon.GetCondition(xpv2.TypeSynced).Message; !strings.Contains(said, "over the limit") {
			return fmt.Errorf("of the oversized record, the Addon says %q", said)
		}
		must.Succeed(t, r.tenants.List(t.Context(), events, client.MatchingFields{"reason": "NoNodeGroupFits"}))
		if len(events.Items) == 0 {
			return errors.New("no pod of the flood has an event")
		}
		return nil
	})
}

func (r *rig) hostileTenants(t *testing.T) {
	r.addHostileClusters(t)
	first := r.vms(t)[0].UID
	r.turnHostile(t)

	r.scaleUp(t, victim)
	r.scaleUp(t, "diverts") // It is served at its own address, as before.
	r.addCluster(t, "newcomer", 1, 1)
	r.awaitConverged(t, 1, client.InNamespace("newcomer"))

	kept := false
	for _, vm := range r.vms(t) {
		kept = kept || vm.UID == first && vm.DeletionTimestamp == nil
		if vm.Namespace == "floods" || vm.Namespace == "forges" {
			t.Errorf("cluster %s got VM %s", vm.Namespace, vm.Name)
		}
	}
	if !kept {
		t.Error("the victim lost the VM whose Node was forged")
	}
	for _, write := range r.proxy("forges").takeWrites() {
		if strings.Contains(write, "/nodes/") {
			t.Errorf("a forged Node was taken for real: %s", write)
		}
	}
	for name := range misbehaviours {
		r.proxy(name).misbehave(nil)
	}
}
