package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/functions/compose/composetest"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/waves"
	"github.com/skerry-dev/skerry/internal/version"
	"github.com/skerry-dev/skerry/test/must"
)

const coreDNS = "addon/coredns"

// addRevision stores the revision of a Catalog's spec, and returns its name.
func addRevision(t *testing.T, w *composetest.World, spec string, promotion int64) string {
	var admin catalogv1.CatalogSpec
	must.Succeed(t, yaml.Unmarshal([]byte(spec), &admin))
	site, err := catalog.Overlay(admin)
	must.Succeed(t, err)
	revision, stored := site.Revision(), composetest.Resource{}
	revision.Status.Promotion = promotion
	encoded, err := yaml.Marshal(revision)
	must.Succeed(t, err)
	w.Patch(stored, string(encoded))
	w.Required = map[string][]composetest.Resource{compose.RequiredRevisions: append(w.Required[compose.RequiredRevisions], stored)}
	return revision.Name
}

// decide composes once with the provider's record on the ControlPlane.
func decide(w *composetest.World, record waves.Record) {
	w.Patch(w.Children[controlPlane], fmt.Sprintf("metadata: {annotations: {%s: %q}}", names.AnnotationRollout, waves.Encode(record)))
	w.Reconcile()
}

func TestACatalogsChangeWaitsForTheProviderWhileTheTeamsEditsGoOn(t *testing.T) {
	const next = "{charts: {coredns: {version: 9.0.0}}, versions: {v1.36: {patch: v1.36.9}}}"
	w := newWorld(t, "spec: {maintenance: {refresh: a, windows: [{cron: '0 2 * * *', duration: 1h}]}}")
	addRevision(t, w, "{}", 1)
	w.Patch(w.Catalog, "spec: "+next)
	revision := addRevision(t, w, next, 0)
	w.Converge()
	w.Patch(w.Composite, "spec: {addons: {coredns: {valuesOverride: {replicaCount: 3}}}}")
	w.Converge()
	w.Expect(w.Desired[coreDNS], "spec.forProvider.chart.version", "1.46.2")
	w.Expect(w.Desired[coreDNS], "spec.forProvider.valuesOverride", "{replicaCount: 3}")
	w.Expect(w.Composite, "status.pending",
		"['waits for its wave and a window: chart coredns to 9.0.0', 'waits for its wave and a window: Kubernetes to v1.36.9']")

	decide(w, waves.Record{Revision: revision, Refresh: "a", Refreshed: true})
	w.Expect(w.Desired[coreDNS], "spec.forProvider.chart.version", "9.0.0")
	w.Expect(w.Desired[pool], "spec.forProvider.version", "v1.36.9")
	w.Expect(w.Desired[pool], "spec.forProvider.maintenance.refresh", revision)
	w.Expect(w.Composite, "status.pending", "null")
}

func TestAnEarlierReleasesSettingsStayUntilTheWaveOrAnEditOfThatAddon(t *testing.T) {
	upgraded := func() *composetest.World {
		w := newWorld(t, "{}")
		w.Converge()
		w.Patch(w.Children[coreDNS], "{metadata: {annotations: {skerry.dev/release: null, skerry.dev/spec-hash: earlier}}, spec: {forProvider: {values: {earlier: true}}}}")
		w.Converge()
		w.Patch(w.Composite, "spec: {nodeGroups: {web: {maxReplicas: 20}}}")
		w.Converge()
		w.Expect(w.Desired[coreDNS], "spec.forProvider.values.earlier", "true")
		w.Expect(w.Composite, "status.pending", `["waits for its wave: Skerry's settings of coredns"]`)
		w.Expect(w.Composite, "status.phase", "Ready")
		return w
	}

	w := upgraded()
	decide(w, waves.Record{Release: version.Version})
	w.Expect(w.Desired[coreDNS], "spec.forProvider.values.earlier", "null")

	w = upgraded()
	w.Patch(w.Composite, "spec: {addons: {coredns: {valuesOverride: {replicaCount: 3}}}}")
	w.Converge()
	w.Expect(w.Desired[coreDNS], "spec.forProvider.valuesOverride", "{replicaCount: 3}")
	w.Expect(w.Composite, "status.pending", "null")
}

func TestAnExpiredClusterIsUpgradedPastItsSpec(t *testing.T) {
	w := newWorld(t, "spec: {version: v1.35}")
	w.Converge()
	w.Patch(w.Children[controlPlane], "status: {atProvider: {version: v1.36.3}}")
	decide(w, waves.Record{Minor: "v1.36"})
	w.Expect(w.Desired[controlPlane], "spec.forProvider.version", "v1.36.3")
	w.Expect(w.Composite, "status.warningDetails[0].reason", "VersionUpgraded")
}

func TestWithdrawingStopsOnlyNewUses(t *testing.T) {
	const withdrawn = "spec: {versions: {v1.36: {disabled: true}}, instanceTypes: {u1.medium: {disabled: true}}, gpus: {" + gpuModel + ": {disabled: true}}}"
	const gpus = "spec: {nodeGroups: {web: {gpus: [{name: " + gpuModel + "}]}}, addons: {gpuOperator: {enabled: true}}}"
	w := newWorld(t, gpus)
	w.Converge()
	w.Patch(w.Catalog, withdrawn)
	w.Patch(w.Composite, "spec: {hibernation: {enabled: true}}")
	w.Converge()
	w.Expect(w.Desired[controlPlane], "spec.forProvider.hibernation.enabled", "true")
	if got := fmt.Sprint(w.Composite.Get("status.warningDetails")); strings.Count(got, "reason:Withdrawn") != 3 {
		t.Errorf("the warnings are %s", got)
	}

	w.Patch(w.Composite, "spec: {nodeGroups: {more: {maxReplicas: 1, instanceType: u1.medium, ephemeralStorage: 20Gi}}}")
	if w.Reconcile(); !strings.Contains(w.Refusal, "spec.nodeGroups.more.instanceType") {
		t.Errorf("a new group is refused with %q", w.Refusal)
	}
	fresh := newWorld(t, gpus)
	fresh.Patch(fresh.Catalog, withdrawn)
	if fresh.Reconcile(); !strings.Contains(fresh.Refusal, "spec.version") {
		t.Errorf("a new cluster is refused with %q", fresh.Refusal)
	}
}

func TestAvailableOutlastsWhatClearsReady(t *testing.T) {
	w := newWorld(t, "{}")
	expect := func(ready bool, available string) {
		t.Helper()
		if w.Reconcile(); w.Ready != ready || w.Reasons["Available"] != available {
			t.Errorf("Ready is %t and Available %s, want %t and %s", w.Ready, w.Reasons["Available"], ready, available)
		}
	}
	expect(false, "Provisioning")
	w.Converge()
	w.Patch(w.Children[controlPlane], "status: {atProvider: {serving: true}}")
	w.Patch(w.Children[pool], "status: {atProvider: {ready: 1, autoscaling: true}}")
	w.Report(pool, "Capacity", "waiting for capacity")
	expect(true, "Serving")
	w.Expect(w.Composite, "status.nodeGroups[0].stage", "Capacity")

	w.Patch(w.Composite, "spec: {nodeGroups: {web: {ephemeralStorage: 30Gi}}}")
	expect(false, "Serving")
	w.Patch(w.Children[pool], "status: {atProvider: {ready: 0, autoscaling: false}}")
	w.Report(pool, "Boot", "creating VMs")
	expect(false, "NoReadyNodes")
	w.Expect(w.Composite, "status.reason", "Boot")
	w.Patch(w.Children[controlPlane], "status: {conditions: [{type: APIReachable, status: 'False', reason: Timeout}]}")
	expect(false, "APIUnavailable")
}

func TestAClusterStaysOnTheHostThatItWasPlacedOn(t *testing.T) {
	w := newWorld(t, "spec: {placement: {hostSelector: {site: any}}, nodeGroups: {web: {gpus: [{name: "+gpuModel+"}]}}}")
	offer := func(with, without string) {
		a, b := composetest.Resource{}, composetest.Resource{}
		w.Patch(a, "{metadata: {name: "+with+"}, status: {reachable: true, total: {"+gpuModel+": 1}}}")
		w.Patch(b, "{metadata: {name: "+without+"}, status: {reachable: true, free: {memory: 1Ti}}}")
		w.Required = map[string][]composetest.Resource{"hosts": {a, b}}
	}
	offer("north", "south")
	w.Converge()
	offer("south", "north")
	for _, edit := range []string{"status: null", "spec: {placement: null}", "spec: {version: v1.99}"} {
		w.Patch(w.Composite, edit)
		w.Reconcile()
		for _, key := range []string{controlPlane, pool, "gpu/" + gpuModel} {
			w.Expect(w.Desired[key], "spec.providerConfigRef", "{kind: ClusterProviderConfig, name: north}")
		}
		w.Expect(w.Composite, "status.hostName", "north")
	}
}
