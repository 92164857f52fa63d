package ovh_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose/composetest"
	"github.com/skerry-dev/skerry/functions/ovh"
	"github.com/skerry-dev/skerry/internal/names"
)

const (
	controlPlane = "control-plane"
	pool         = "pool/web/u1.medium"
	composite    = `
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: paris, namespace: team}
spec:
  version: v1.32
  nodeGroups:
    web: {minReplicas: 1, maxReplicas: 5, instanceType: u1.medium, ephemeralStorage: 20Gi, roles: [ingress-nginx]}`
)

// running returns a cluster that OVHcloud has made.
func running(t *testing.T) *composetest.World {
	w := composetest.New(t, ovh.New(), composite)
	w.Patch(w.Catalog, `spec: {ovh: {project: p, region: GRA11, flavors: {
  b3-8: {instanceTypes: [u1.medium], disk: 50G}, l40s-90: {instanceTypes: [u1.4xlarge], gpus: [l40s], disk: 400G}}}}`)
	w.Reconcile()
	w.Patch(w.Children[controlPlane], "status: {atProvider: {version: '1.32', url: k.example.net}}")
	w.Patch(w.Children[pool], "status: {atProvider: {desiredNodes: 1, availableNodes: 1}}")
	w.Connections[controlPlane] = map[string][]byte{"attribute.kubeconfig": []byte("config")}
	w.Converge()
	if !w.Ready {
		t.Fatalf("not ready: %v", w.Composite.Get("status"))
	}
	return w
}

func TestResourcesAreJoinedByReference(t *testing.T) {
	w := running(t)
	want := []string{"addon/vertical-pod-autoscaler", controlPlane, "kubeconfig", "network", pool, "subnet"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(w.Desired))); diff != "" {
		t.Fatalf("children (-want +got):\n%s", diff)
	}
	name := func(key string) string { return w.Desired[key].Get("metadata.name").(string) }
	for _, tc := range []struct{ child, path, want string }{
		{"subnet", "networkIdRef.name", name("network")},
		{"subnet", "end", "192.168.15.254"},
		{controlPlane, "privateNetworkIdRef.name", name("network")},
		{controlPlane, "nodesSubnetIdRef.name", name("subnet")},
		{pool, "kubeIdRef.name", name(controlPlane)},
		{pool, "flavorName", "b3-8"},
		{pool, "desiredNodes", "null"},
		{pool, "template", "null"},
		{want[0], "kubeconfigSecretRef.name", w.Desired[controlPlane].Get("spec.writeConnectionSecretToRef.name").(string)},
		{want[0], "dependsOn", "null"},
	} {
		w.Expect(w.Desired[tc.child], "spec.forProvider."+tc.path, tc.want)
	}
	w.Expect(w.Desired["kubeconfig"], "data.kubeconfig", "Y29uZmln")
	w.Expect(w.Composite, "status.kubeconfigSecret", "paris-kubeconfig")
	w.Expect(w.Composite, "status.endpoint", "https://k.example.net")
}

func TestWhatOVHcloudCannotHonourIsRefusedByName(t *testing.T) {
	for field, patch := range map[string]string{
		"spec.host":                             "{host: a.example.com}",
		"spec.controlPlane.replicas":            "{controlPlane: {replicas: 3}}",
		"spec.controlPlane.apiServer":           "{controlPlane: {apiServer: {resourcesPreset: small}}}",
		"spec.controlPlane.oidc":                "{controlPlane: {oidc: {clientID: a}}}",
		"spec.storageClass":                     "{storageClass: fast}",
		"spec.volumeRetention":                  "{volumeRetention: Retain}",
		"spec.maintenance":                      "{maintenance: {refresh: now}}",
		"spec.hibernation":                      "{hibernation: {enabled: true}}",
		"spec.addons.cilium":                    "{addons: {cilium: {valuesOverride: {a: b}}}}",
		"spec.addons.ingressNginx.exposeMethod": "{addons: {ingressNginx: {enabled: true, exposeMethod: Proxied}}}",
		"spec.nodeGroups.web.labels":            "{nodeGroups: {web: {labels: {a: b}}}}",
		"spec.nodeGroups.web.roles":             "{nodeGroups: {web: {roles: [edge]}}}",
		"spec.nodeGroups.web.taints":            "{nodeGroups: {web: {taints: [{key: a, effect: NoSchedule}]}}}",
		"spec.nodeGroups.web.resources":         "{nodeGroups: {web: {resources: {cpu: 2}}}}",
		"spec.nodeGroups.web.hostSelector":      "{nodeGroups: {web: {hostSelector: {a: b}}}}",
		"spec.nodeGroups.web.cloudInit":         "{nodeGroups: {web: {cloudInit: 'runcmd: [a]'}}}",
		"spec.nodeGroups.web.rollout":           "{nodeGroups: {web: {rollout: {maxSurge: 2}}}}",
		"spec.nodeGroups.web.maxReplicas":       "{nodeGroups: {web: {maxReplicas: 101}}}",
		"spec.nodeGroups.web.ephemeralStorage":  "{nodeGroups: {web: {ephemeralStorage: 1Ti}}}",
		"choose one of u1.4xlarge+l40s":         "{nodeGroups: {web: {gpus: [{name: l40s}]}}}",
		"spec.version":                          "{version: v1.31}",
	} {
		w := running(t)
		before := w.Desired
		w.Patch(w.Composite, "spec: "+patch)
		w.Reconcile()
		if w.Ready || !strings.Contains(w.Refusal, field) {
			t.Errorf("%s: ready %t with the refusal %q", field, w.Ready, w.Refusal)
		}
		w.TakeRefusedMark()
		if diff := cmp.Diff(before, w.Desired); diff != "" {
			t.Errorf("%s: the children changed:\n%s", field, diff)
		}
	}
}

func TestIngressFindsItsNodesByTheirPool(t *testing.T) {
	w := running(t)
	w.Patch(w.Composite, "spec: {nodeGroups: {other: {instanceType: u1.medium}}, addons: {ingressNginx: {enabled: true, exposeMethod: LoadBalancer}}}")
	w.Reconcile()
	ingress, controller := w.Desired["addon/ingress-nginx"], "spec.forProvider.values.controller."
	w.Expect(ingress, controller+"nodeSelector", "null")
	w.Expect(ingress, controller+"affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions",
		"[{key: nodepool, operator: In, values: ["+w.Desired[pool].Get("spec.forProvider.name").(string)+"]}]")
}

func TestAPoolsSizeIsLeftToItsAutoscaler(t *testing.T) {
	w := running(t)
	for _, step := range []struct{ group, nodes, want string }{
		{"{}", "4", "null"},
		{"{maxReplicas: 3}", "4", "3"},
		{"{}", "3", "null"},
		{"{minReplicas: 4, maxReplicas: 9}", "3", "4"},
		{"{}", "7", "null"},
		{"{maxReplicas: 4}", "7", "4"},
	} {
		w.Patch(w.Composite, "spec: {nodeGroups: {web: "+step.group+"}}")
		w.Patch(w.Children[pool], "status: {atProvider: {id: p, desiredNodes: "+step.nodes+"}}")
		w.Reconcile()
		w.Expect(w.Desired[pool], "spec.forProvider.desiredNodes", step.want)
		w.Expect(w.Desired[pool], "spec.managementPolicies", "[Observe, Create, Update, Delete]")
	}
}

func TestAPoolKeepsAnAdminsPolicyLessLateInitialisation(t *testing.T) {
	for set, want := range map[string]string{
		"['*']": "[Observe, Create, Update, Delete]", "[Observe, Create, Update, LateInitialize]": "[Observe, Create, Update]", "[Observe]": "[Observe]", "[]": "[]",
	} {
		w := running(t)
		w.Patch(w.Children[pool], "spec: {managementPolicies: "+set+"}")
		w.Reconcile()
		w.Expect(w.Desired[pool], "spec.managementPolicies", want)
	}
}

func TestAChangedCatalogMovesNothing(t *testing.T) {
	w := running(t)
	before := w.Desired
	w.Patch(w.Catalog, "spec: {ovh: {project: q, region: DE1, subnet: 10.9.0.0/24, flavors: {b3-8: null, b4-8: {instanceTypes: [u1.medium], disk: 50G}}}}")
	w.Reconcile()
	if diff := cmp.Diff(before, w.Desired); diff != "" || !w.Ready {
		t.Errorf("ready %t, and the children changed:\n%s", w.Ready, diff)
	}
}

func TestAPoolStaysUntilItsSuccessorHasItsNodes(t *testing.T) {
	const successor = "pool/web/u1.4xlarge+l40s"
	w := running(t)
	w.Patch(w.Composite, "spec: {nodeGroups: {web: {instanceType: u1.4xlarge, gpus: [{name: l40s}]}}}")
	w.Converge()
	if w.Ready || w.Desired[pool] == nil {
		t.Fatalf("ready %t with %v", w.Ready, slices.Collect(maps.Keys(w.Desired)))
	}
	w.Patch(w.Children[successor], "status: {atProvider: {desiredNodes: 1, availableNodes: 1}}")
	w.Reconcile()
	if !w.Ready || w.Desired[pool] != nil {
		t.Errorf("ready %t with %v", w.Ready, slices.Collect(maps.Keys(w.Desired)))
	}
}

func TestAnUpgradeVisitsEachMinor(t *testing.T) {
	w := running(t)
	w.Patch(w.Composite, "spec: {version: v1.34}")
	for _, step := range []string{"'1.33'", "'1.34'"} {
		w.Converge()
		w.Expect(w.Desired[controlPlane], "spec.forProvider.version", step)
		w.Expect(w.Composite, "status.phase", "Upgrading")
		w.Patch(w.Children[controlPlane], "status: {atProvider: {version: "+step+"}}")
	}
	w.Converge()
	w.Expect(w.Composite, "status.phase", "Ready")
}

func TestAnotherCompositionDeletesNothing(t *testing.T) {
	hosted, local := running(t), composetest.New(t, cluster.New(), composite)
	local.Converge()
	hosted.Children, local.Children = local.Children, hosted.Children
	for _, w := range []*composetest.World{hosted, local} {
		before := slices.Sorted(maps.Keys(w.Children))
		w.Reconcile()
		if !strings.Contains(w.Refusal, "another backend") || !slices.Equal(before, slices.Sorted(maps.Keys(w.Children))) {
			t.Errorf("had %v, has %v, with the refusal %q", before, slices.Sorted(maps.Keys(w.Children)), w.Refusal)
		}
	}
}

func TestDeletionProtectionReachesTheProvider(t *testing.T) {
	w := running(t)
	for _, protected := range []string{"true", "false"} {
		w.Patch(w.Composite, "spec: {deletionProtection: "+protected+"}")
		w.Reconcile()
		annotations, _ := w.Desired["addon/vertical-pod-autoscaler"].Get("metadata.annotations").(map[string]any)
		if _, marked := annotations[names.AnnotationDeletionProtection]; marked != (protected == "true") {
			t.Errorf("deletionProtection is %s, and the Addon has the annotations %v", protected, annotations)
		}
	}
}
