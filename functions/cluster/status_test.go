package cluster_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestReadyMeansThatTheCurrentSpecIsInForce(t *testing.T) {
	w := newWorld(t, "{}")
	expect := func(step string, ready bool, phase string) {
		t.Helper()
		w.Reconcile()
		if got := w.Composite.Get("status.phase"); w.Ready != ready || got != phase {
			t.Errorf("%s: ready %t in phase %s, want %t in %s", step, w.Ready, got, ready, phase)
		}
	}
	expect("new", false, "Provisioning")
	w.Converge()
	expect("every child is ready", true, "Ready")

	w.Patch(w.Composite, "spec: {nodeGroups: {web: {instanceType: u1.large}}}")
	expect("the pool has its old spec", false, "Updating")
	expect("the pool is ready at its old generation", false, "Updating")
	w.Report(pool, "", "")
	expect("the pool is ready again", true, "Ready")

	w.Patch(w.Children[pool], "status: {conditions: [{type: Ready, status: 'True'}, {type: Synced, status: 'False', reason: ReconcileError, message: denied}]}")
	expect("a write is rejected", false, "Updating")
	w.Expect(w.Composite, "status.message", "'ReconcileError: node group web: denied'")
}

func TestTheMessageNamesTheLikeliestCause(t *testing.T) {
	w := newWorld(t, "{}")
	w.Converge()
	for _, step := range []struct{ child, status, reason, want string }{
		{"addon/coredns", "{state: Waiting}", "Waiting", "Addon: coredns: why"},
		{pool, "{}", "Network", "Network: node group web: why"},
		{"addon/cilium", "{state: Failed}", "Failed", "Addon: cilium: why"},
		{controlPlane, "{}", "ControlPlane", "ControlPlane: control plane: why"},
	} {
		w.Report(step.child, step.reason, "why")
		w.Patch(w.Children[step.child], "status: {atProvider: "+step.status+"}")
		w.Reconcile()
		w.Expect(w.Composite, "status.message", fmt.Sprintf("%q", step.want))
	}
}

func TestStatusSumsTheChildrenUp(t *testing.T) {
	w := newWorld(t, "spec: {nodeGroups: {web: {gpus: [{name: "+gpuModel+"}, {name: "+gpuModel+"}]}}}")
	w.Converge()
	w.Patch(w.Children[controlPlane], "status: {atProvider: {version: v1.35.1, endpoint: 'https://a', kubeconfigSecrets: [shop-kubeconfig]}}")
	w.Patch(w.Children[pool], "status: {atProvider: {desired: 4, ready: 3, upToDate: 2, pending: [a new image]}}")
	w.Patch(w.Children["addon/cilium"], "status: {atProvider: {chart: cilium-1.2.3, unknownValues: [hubbel], placeholder: true}}")
	w.Reconcile()

	for path, want := range map[string]string{
		"version": "v1.35.1", "endpoint": "https://a", "kubeconfigSecret": "shop-kubeconfig", "nodes": "3/4", "gpus": "6",
		"nodeGroups": "[{name: web, ready: true, desiredNodes: 4, readyNodes: 3, upToDateNodes: 2, gpus: 6}]",
		"addons[0]":  "{name: cilium, ready: true, version: 1.2.3}",
		"pending":    "['node group web: a new image']",
	} {
		w.Expect(w.Composite, "status."+path, want)
	}
	warnings := fmt.Sprint(w.Composite.Get("status.warnings"))
	for _, want := range []string{"gpuOperator", "hubbel", "placeholder charts stand in for cilium"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("no warning holds %q: %s", want, warnings)
		}
	}
}

func TestAnUpgradeLastsUntilTheNodesFollow(t *testing.T) {
	w := newWorld(t, "spec: {version: v1.33}")
	w.Converge()
	w.Patch(w.Composite, "spec: {version: v1.34}")
	for _, running := range []string{"v1.33.8", "v1.34.4"} {
		w.Patch(w.Children[controlPlane], "status: {atProvider: {version: "+running+"}}")
		w.Reconcile()
		w.Expect(w.Composite, "status.phase", "Upgrading")
	}
	w.Converge()
	w.Expect(w.Composite, "status.phase", "Ready")
}

func TestASleepingClusterIsReadyWithoutItsAddons(t *testing.T) {
	w := newWorld(t, "spec: {hibernation: {enabled: true}}")
	w.Converge()
	w.Report("addon/cilium", "Waiting", "the cluster sleeps")
	for power, phase := range map[string]string{"FallingAsleep": "Hibernating", "Asleep": "Hibernated"} {
		w.Patch(w.Children[controlPlane], "status: {atProvider: {power: "+power+"}}")
		w.Reconcile()
		w.Expect(w.Composite, "status.phase", phase)
		if w.Ready != (power == "Asleep") {
			t.Errorf("%s: ready is %t", power, w.Ready)
		}
	}
}

func TestMoreNodesThanThePodRangeHoldsGetAWarning(t *testing.T) {
	const spec = "spec: {nodeGroups: {big: {maxReplicas: 990}}}"
	w := newWorld(t, spec)
	w.Converge()
	w.Expect(w.Composite, "status.warnings", "null")

	w = newWorld(t, spec)
	w.Patch(w.Catalog, "spec: {network: {podCIDR: 10.243.0.0/16}}")
	w.Converge()
	w.Expect(w.Composite, "status.warnings", "['the node groups may grow to 1000 nodes, but the pod range 10.243.0.0/16 holds 256 and cannot change: lower their maxReplicas']")
}

func TestABrokenTunnelGivesOneWarning(t *testing.T) {
	w := newWorld(t, "{}")
	w.Converge()
	w.Patch(w.Children[controlPlane], `status: {atProvider: {warnings: [no tunnel], warningDetails: [{reason: TunnelBroken, message: no tunnel}]},
  conditions: [{type: Tunnel, status: 'False', reason: Broken, message: no tunnel}]}`)
	w.Reconcile()
	w.Expect(w.Composite, "status.warnings", "[no tunnel]")
}
