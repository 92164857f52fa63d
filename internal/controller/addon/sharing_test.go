package addon_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	clusterinfra "github.com/skerry-dev/skerry/apis/infra/cluster/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/claims"
)

func (tm *team) clusterAddon(parameters string) *clusterinfra.Addon {
	tm.Helper()
	tm.apply(fmt.Sprintf(`{apiVersion: infra.skerry.dev/v1alpha1, kind: Addon, metadata: {name: HOME},
  spec: {targetNamespace: HOME, forProvider: {namespace: APPS, releaseName: app, %s}}}`, parameters))
	return &clusterinfra.Addon{ObjectMeta: metav1.ObjectMeta{Name: tm.home}}
}

func TestAddonsOfBothScopesShareARelease(t *testing.T) {
	tm := newTeam(t)
	chart := tm.settings()
	first := tm.addon("app", chart+", values: {colour: red, size: large}")
	tm.await(first, infra.AddonReady)

	// One that was never in force does not trouble the other.
	target := "controlPlaneRef: {name: cluster}, controlPlaneNamespace: HOME, priority: 1, "
	second := tm.clusterAddon(target + chart + ", configMaps: [{name: absent}]")
	tm.await(second, infra.AddonFailed, "absent")
	tm.await(first, infra.AddonReady)

	tm.clusterAddon(target + chart + ", values: {colour: blue}")
	tm.await(second, infra.AddonReady)
	tm.awaitRevision(first, 2)
	tm.wantSetting("app", "colour", "blue")
	tm.wantSetting("app", "size", "large")
	if got := second.Observation().SharedWith; !slices.Equal(got, []string{"app"}) {
		t.Errorf("it is shared with %v", got)
	}

	tm.remove(second)
	tm.awaitSetting("app", "colour", "red")
	tm.remove(first)
	tm.wantSetting("app", "colour", "")
}

func TestASecondHolderOfAClaimChangesNothing(t *testing.T) {
	tm := newTeam(t)
	stack := "controlPlane: cluster, " + tm.settings() + ", claim: {name: MLCluster, holder: %[1]s}, values: {colour: %[1]s}, priority: %d"
	first := tm.addonFor("first", "ml", fmt.Sprintf(stack, "red", 0))
	tm.await(first, infra.AddonReady)
	second := tm.addonFor("second", "ml", fmt.Sprintf(stack, "blue", 1))
	tm.await(second, infra.AddonConflict, "MLCluster already, red")
	tm.remove(second)
	tm.awaitRevision(first, 1)
	tm.wantSetting("ml", "colour", "red")

	third := tm.addonFor("third", "ml", fmt.Sprintf(stack, "green", 1))
	tm.await(third, infra.AddonConflict)
	tm.remove(first)
	tm.await(third, infra.AddonReady)
	tm.wantSetting("ml", "colour", "green")

	tm.remove(third)
	book := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: claims.Namespace, Name: claims.Targets.Name}}
	tm.awaitGone(book)
}

func TestTheHostIsOnlyForAdminsWhoAllowIt(t *testing.T) {
	tm := newTeam(t)
	content := "host: true, " + manifests(fmt.Sprintf(note, "here"))
	teams, admins := tm.addonFor("app", "app", content), tm.clusterAddon(content)
	tm.await(admins, infra.AddonFailed, "allowHostAddons")

	tm.apply("{apiVersion: infra.skerry.dev/v1alpha1, kind: Catalog, metadata: {name: default}, spec: {allowHostAddons: true}}")
	tm.await(admins, infra.AddonReady)
	tm.await(teams, infra.AddonFailed, "only a cluster-scoped Addon")
	tm.remove(teams)
	tm.wantSetting("note", "text", "here")
}

func TestNothingIsUninstalledFromAClusterThatIsGoing(t *testing.T) {
	for name, leave := range map[string]func(*team){
		"its control plane is gone": func(tm *team) { tm.must(kube.Delete(tm.Context(), tm.controlPlane)) },
		"its namespace is going": func(tm *team) {
			tm.must(kube.Delete(tm.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: tm.home}}))
		},
		"its composite is gone": func(tm *team) {
			tm.patch(tm.controlPlane, `{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"gone","uid":"1","controller":true}]}}`)
			// Once the Addon shows this, the provider has seen the owner too.
			tm.observeControlPlane(func(seen *infra.ControlPlaneObservation) { seen.Serving = false })
		},
	} {
		t.Run(name, func(t *testing.T) {
			tm := newTeam(t)
			a := tm.addon("app", tm.settings())
			tm.await(a, infra.AddonReady)
			if leave(tm); !strings.Contains(name, "namespace") {
				tm.await(a, infra.AddonWaiting)
			}
			tm.remove(a)
			tm.wantSetting("app", "colour", "grey")
		})
	}
}

func TestAnOperatorOutlivesWhatDependsOnIt(t *testing.T) {
	tm := newTeam(t)
	chart := tm.settings()
	operator, user := tm.addon("operator", chart), tm.addon("user", chart+", dependsOn: [operator]")
	tm.await(user, infra.AddonReady)
	held := &corev1.ConfigMap{}
	tm.get("user", held)
	tm.patch(held, `{"metadata":{"finalizers":["example.com/operator"]}}`)

	tm.must(kube.Delete(t.Context(), user))
	tm.must(kube.Delete(t.Context(), operator))
	tm.eventually(func() error {
		tm.must(kube.Get(t.Context(), keyOf(operator), operator))
		if tm.get("user", held); held.DeletionTimestamp == nil || operator.Observation().State != infra.AddonRemoving {
			return fmt.Errorf("the removal has not begun")
		}
		return nil
	})
	tm.wantSetting("operator", "colour", "grey")
	tm.patch(held, `{"metadata":{"finalizers":null}}`)
	tm.awaitGone(operator)
}

func TestNothingIsWrittenAtRest(t *testing.T) {
	tm := newTeam(t)
	var target requestLog
	via := tm.proxy("watched", func(r *http.Request) bool { target.add(r); return true })
	a := tm.addonFor("app", "app", via+", "+tm.settings()+", secrets: [{name: db, keys: [{key: password, generate: Hex}]}]")
	tm.await(a, infra.AddonReady)

	reads, targetWrites := target.in(tm.apps)
	_, hostWrites := hostRequests.in(tm.home)
	for range 4 {
		tm.poke(a)
		tm.eventually(func() error {
			const readsInAPass = 3
			if now, _ := target.in(tm.apps); now >= reads+readsInAPass {
				reads = now
				return nil
			}
			return fmt.Errorf("the target was not read")
		})
	}
	if _, now := target.in(tm.apps); len(now) != len(targetWrites) {
		t.Errorf("at rest, the target got %v", now[len(targetWrites):])
	}
	if _, now := hostRequests.in(tm.home); len(now) != len(hostWrites) {
		t.Errorf("at rest, the host got %v", now[len(hostWrites):])
	}
}

func TestAClusterThatHangsHoldsUpNoOther(t *testing.T) {
	tm := newTeam(t)
	var hanging, most atomic.Int32
	via := tm.proxy("hanging", func(r *http.Request) bool {
		most.Store(max(most.Load(), hanging.Add(1)))
		defer hanging.Add(-1)
		select {
		case <-r.Context().Done():
		case <-t.Context().Done():
		}
		return false
	})
	chart := tm.settings()
	const moreThanWorkers = 20
	for i := range moreThanWorkers {
		name := fmt.Sprintf("stuck-%d", i)
		tm.addonFor(name, name, via+", "+chart)
	}
	tm.await(tm.addon("app", chart), infra.AddonReady)
	// Two at a time, and two more while those that timed out are closing.
	if got := most.Load(); got == 0 || got > 4 {
		t.Errorf("%d requests hung at once, want 2", got)
	}
}

func TestAnAddonThatOnlyObservesChangesNothing(t *testing.T) {
	tm := newTeam(t)
	tm.apply(`{apiVersion: infra.m.skerry.dev/v1alpha1, kind: Addon, metadata: {namespace: HOME, name: app},
  spec: {managementPolicies: [Observe], forProvider: {controlPlane: cluster, namespace: APPS, releaseName: app, ` + tm.settings() + `}}}`)
	a := &infra.Addon{ObjectMeta: metav1.ObjectMeta{Namespace: tm.home, Name: "app"}}
	tm.await(a, infra.AddonWaiting, "managementPolicies")
	tm.remove(a)
	if tm.get(tm.apps, &corev1.Namespace{}) {
		t.Error("its namespace was made")
	}
}

func TestAComposedAddonGivesItsSiblingsAMomentToAppear(t *testing.T) {
	tm := newTeam(t)
	tm.apply(`{apiVersion: infra.m.skerry.dev/v1alpha1, kind: Addon,
  metadata: {namespace: HOME, name: early, ownerReferences: [{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, name: main, uid: main, controller: true}]},
  spec: {forProvider: {controlPlane: cluster, namespace: APPS, releaseName: early, dependsOn: [cni, dns], ` + tm.settings() + `}}}`)
	a := &infra.Addon{ObjectMeta: metav1.ObjectMeta{Namespace: tm.home, Name: "early"}}
	tm.await(a, infra.AddonWaiting, "waiting for cni and dns")
	tm.await(a, infra.AddonWaiting, "cni, which no other Addon")
}
