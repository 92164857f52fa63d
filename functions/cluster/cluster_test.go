package cluster_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose/composetest"
)

const (
	controlPlane = "control-plane"
	pool         = "pool/web"
	gpuModel     = "nvidia.com/AD102GL_L40S"
)

// newWorld holds a cluster as the API server would have defaulted it, with a patch.
func newWorld(tb testing.TB, patch string) *composetest.World {
	w := composetest.New(tb, cluster.New(), `
apiVersion: skerry.dev/v1alpha1
kind: KubernetesCluster
metadata: {name: shop, namespace: team, generation: 1}
spec:
  storageClass: replicated
  controlPlane: {replicas: 2}
  nodeGroups:
    web: {minReplicas: 1, maxReplicas: 10, instanceType: u1.medium, ephemeralStorage: 20Gi}`)
	w.Patch(w.Composite, patch)
	return w
}

func TestSpecReachesTheChildren(t *testing.T) {
	for name, tc := range map[string]struct{ composite, catalog, child, path, want string }{
		"a preset with one override": {
			composite: "spec: {controlPlane: {scheduler: {resourcesPreset: small, resources: {memory: 3Gi}}}}",
			child:     controlPlane, path: "components.scheduler", want: `{cpu: "1", memory: 3Gi}`,
		},
		"the default preset under an override": {
			composite: "spec: {controlPlane: {apiServer: {resources: {cpu: 3}}}}",
			child:     controlPlane, path: "components.apiServer", want: `{cpu: "3", memory: 2Gi}`,
		},
		"an instance type with one override": {
			composite: "spec: {nodeGroups: {web: {instanceType: s1.large, resources: {cpu: 6}}}}",
			child:     pool, path: "size", want: `{cpu: "6", memory: 8Gi}`,
		},
		"a disk in bytes": {
			composite: "spec: {nodeGroups: {web: {ephemeralStorage: 50000000000}}}", child: pool, path: "ephemeralStorage", want: "50G",
		},
		"no replicas":    {child: pool, path: "replicas", want: "null"},
		"no base domain": {child: controlPlane, path: "host", want: "null"},
		"a base domain":  {catalog: "spec: {baseDomain: example.com}", child: controlPlane, path: "host", want: "shop.team.example.com"},
		"a host of its own": {
			composite: "spec: {host: k8s.example.org}", catalog: "spec: {baseDomain: example.com}", child: controlPlane, path: "host", want: "k8s.example.org",
		},
		"proxied hosts": {
			composite: "spec: {addons: {ingressNginx: {enabled: true, exposeMethod: Proxied, hosts: [a.example.com]}}}",
			child:     controlPlane, path: "ingressHosts", want: "[a.example.com]",
		},
		"hosts of an ingress that is off": {
			composite: "spec: {addons: {ingressNginx: {hosts: [a.example.com]}}}", child: controlPlane, path: "ingressHosts", want: "null",
		},
		"Cozystack's Secret": {
			composite: "{apiVersion: apps.cozystack.io/v1alpha1, kind: Kubernetes}", child: controlPlane, path: "kubeconfigSecrets",
			want: `[{name: shop-kubeconfig, key: kubeconfig}, {name: shop-admin-kubeconfig, key: super-admin.conf, optional: true},
  {name: kubernetes-shop-admin-kubeconfig, key: admin.conf, secondKey: super-admin.conf, optional: true}]`,
		},
		"a GPU model": {
			composite: "spec: {nodeGroups: {web: {gpus: [{name: " + gpuModel + "}, {name: " + gpuModel + "}]}}}",
			child:     "gpu/" + gpuModel, path: "model", want: gpuModel,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "{}")
			for r, patch := range map[*composetest.Resource]string{&w.Composite: tc.composite, &w.Catalog: tc.catalog} {
				if patch != "" {
					w.Patch(*r, patch)
				}
			}
			w.Reconcile()
			if w.Desired[tc.child] == nil {
				t.Fatalf("%s is not composed: %s", tc.child, w.Refusal)
			}
			w.Expect(w.Desired[tc.child], "spec.forProvider."+tc.path, tc.want)
		})
	}
}

func TestAClaimKeepsItsNamespaceAndItsNames(t *testing.T) {
	claimed := func(compositeName string) composetest.Resource {
		w := newWorld(t, `{kind: XKubernetesCluster, metadata: {namespace: null, name: `+compositeName+`}, spec: {targetNamespace: other,
  claimRef: {apiVersion: skerry.dev/v1alpha1, kind: KubernetesClusterClaim, namespace: team, name: shop}}}`)
		w.Reconcile()
		w.Expect(w.Desired[controlPlane], "metadata.namespace", "team")
		return w.Desired[controlPlane]
	}
	name := claimed("shop-abcde").Get("metadata.name")
	if restored := claimed("shop-fghij").Get("metadata.name"); restored != name {
		t.Errorf("the composite's name changed the ControlPlane's from %s to %s", name, restored)
	}
	namespaced := newWorld(t, "{}")
	namespaced.Reconcile()
	if namespaced.Desired[controlPlane].Get("metadata.name") == name {
		t.Errorf("two variants of one name share the ControlPlane %s", name)
	}
}

func TestVersionAndRangesOutliveTheCatalogAndTheStatus(t *testing.T) {
	w := newWorld(t, "{}")
	w.Patch(w.Catalog, "spec: {defaultVersion: v1.33}")
	w.Converge()

	w.Patch(w.Catalog, "spec: {defaultVersion: v1.35, network: {podCIDR: 10.1.0.0/16}, versions: {v1.33: {patch: v1.33.99}}}")
	w.Patch(w.Composite, "status: null")
	w.Reconcile()
	w.Expect(w.Desired[controlPlane], "spec.forProvider.version", "v1.33.99")
	w.Expect(w.Desired[controlPlane], "spec.forProvider.network.podCIDR", "10.240.0.0/14")
}

func TestARefusalLeavesWhatRunsUntouched(t *testing.T) {
	for patch, words := range map[string][]string{
		"{version: v1.99}": {"spec.version", "v1.99", "v1.30, v1.31"},
		"{version: v1.30}": {"spec.version", "below the running v1.35.1"},
		"{nodeGroups: {web: {instanceType: u1.huge}}}":                      {"spec.nodeGroups.web.instanceType", "u1.huge", "u1.medium"},
		"{nodeGroups: {web: {gpus: [{name: nvidia.com/X}]}}}":               {"spec.nodeGroups.web.gpus[0].name", gpuModel},
		"{nodeGroups: {web: {gpus: [{name: " + gpuModel + "}]}}}":           {"spec.nodeGroups.web.gpus", "GPU driver"},
		"{nodeGroups: {web: {labels: {'a b': c}}}}":                         {"spec.nodeGroups.web.labels", "a b"},
		"{nodeGroups: {web: {hostSelector: {a: 'b c'}}}}":                   {"spec.nodeGroups.web.hostSelector"},
		"{nodeGroups: {web: {taints: [{key: '$', effect: NoExecute}]}}}":    {"spec.nodeGroups.web.taints"},
		"{nodeGroups: {web: {cloudInit: '['}}}":                             {"spec.nodeGroups.web.cloudInit"},
		"{maintenance: {windows: [{cron: never, duration: 1h}]}}":           {"spec.maintenance.windows[0]", "five fields"},
		"{hibernation: {schedules: [{wake: '0 7 * * *', timeZone: Mars}]}}": {"spec.hibernation.schedules[0]", "Mars"},
	} {
		t.Run(patch, func(t *testing.T) {
			w := newWorld(t, "{}")
			w.Patch(w.Catalog, "spec: {defaultVersion: v1.35, versions: {v1.35: {gpuDriver: Unsupported}}}")
			w.Converge()
			composed := w.Desired
			w.Patch(w.Children[controlPlane], "status: {atProvider: {version: v1.35.1}}")
			w.Patch(w.Children[pool], "spec: {managementPolicies: [Observe], forProvider: {replicas: 7, removeNodes: [a]}}")

			w.Patch(w.Composite, "spec: "+patch)
			w.Reconcile()
			w.TakeRefusedMark()
			if diff := cmp.Diff(composed, w.Desired); diff != "" {
				t.Errorf("the children changed:\n%s", diff)
			}
			w.Expect(w.Composite, "status.phase", "Refused")
			for _, word := range words {
				if w.Ready || !strings.Contains(w.Refusal, word) {
					t.Errorf("ready %t with the refusal %q, want one with %q", w.Ready, w.Refusal, word)
				}
			}
		})
	}
}

func TestProtectionCanBeLiftedFromARefusedSpec(t *testing.T) {
	const annotation = "metadata.annotations[skerry.dev/deletion-protection]"
	w := newWorld(t, "spec: {deletionProtection: true}")
	w.Converge()
	w.Expect(w.Desired[controlPlane], annotation, `"true"`)
	w.Patch(w.Composite, "spec: {deletionProtection: false, version: v1.99}")
	w.Reconcile()
	w.Expect(w.Desired[controlPlane], annotation, "null")
}

func TestARemovedGroupIsNoLongerComposed(t *testing.T) {
	w := newWorld(t, "{}")
	w.Converge()
	w.Patch(w.Composite, "spec: {nodeGroups: {web: null, db: {instanceType: m1.large}}}")
	w.Reconcile()
	if keys := slices.Collect(maps.Keys(w.Desired)); slices.Contains(keys, pool) || !slices.Contains(keys, "pool/db") {
		t.Errorf("composed %v", keys)
	}
}

func BenchmarkCompose(b *testing.B) {
	for _, groups := range []int{1, 8, 64} {
		b.Run(fmt.Sprint(groups, " groups"), func(b *testing.B) {
			w := newWorld(b, "{}")
			for i := 1; i < groups; i++ {
				w.Patch(w.Composite, fmt.Sprintf("spec: {nodeGroups: {g%d: {instanceType: u1.medium, ephemeralStorage: 20Gi}}}", i))
			}
			w.Converge()
			request, fn := w.Request(), cluster.New()
			for b.Loop() {
				if _, err := fn.RunFunction(b.Context(), request); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
