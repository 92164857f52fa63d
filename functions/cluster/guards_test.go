package cluster

import (
	"testing"

	"github.com/skerry-dev/skerry/functions/compose/composetest"
)

const guarded = "{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, metadata: {namespace: team, name: web, uid: ours}, spec: {}}"

func TestNothingIsComposedOverAnEarlierClustersControlPlane(t *testing.T) {
	for metadata, waits := range map[string]bool{
		`{deletionTimestamp: "2026-01-01T00:00:00Z"}`:          true,
		"{ownerReferences: [{uid: theirs, controller: true}]}": true,
		"{ownerReferences: [{uid: ours, controller: true}]}":   false,
		"{name: orphaned}": false,
	} {
		w, found := composetest.New(t, New(), guarded), composetest.Resource{}
		w.Patch(found, "metadata: "+metadata)
		w.Required = map[string][]composetest.Resource{requiredPredecessor: {found}}
		if w.Reconcile(); (len(w.Desired) == 0) != waits || w.Ready {
			t.Errorf("beside a ControlPlane with %s, %d resources are composed", metadata, len(w.Desired))
		}
	}
}

func TestAClusterKeepsItsNamesAndRangesUntilItGivesThemUp(t *testing.T) {
	w := composetest.New(t, New(), guarded)
	useDomain := func(domain string) {
		w.Patch(w.Catalog, "spec: {baseDomain: "+domain+"}")
		w.Reconcile()
		w.Patch(w.Children[KeyControlPlane], "status: {atProvider: {endpoint: 'https://web.team."+domain+":443'}}")
		w.Reconcile()
	}
	for _, domain := range []string{"a.test", "b.test", "c.test", "a.test"} {
		useDomain(domain)
	}
	w.Patch(w.Catalog, "spec: {network: {podCIDR: 10.1.0.0/16}}")
	delete(w.Children, KeyControlPlane)
	w.Reconcile()
	w.Expect(w.Desired[KeyControlPlane], "spec.forProvider.formerHosts", "[web.team.b.test, web.team.c.test]")
	w.Expect(w.Desired[KeyControlPlane], "spec.forProvider.network.podCIDR", "10.240.0.0/14")

	w.Patch(w.Composite, "spec: {host: web.team.a.test}")
	w.Reconcile()
	w.Expect(w.Desired[KeyControlPlane], "spec.forProvider.formerHosts", "null")
}
