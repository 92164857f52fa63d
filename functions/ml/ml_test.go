package ml_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/functions/compose/composetest"
	"github.com/skerry-dev/skerry/functions/ml"
	"github.com/skerry-dev/skerry/internal/names"
)

const (
	hub    = "jupyterHub/jupyterhub"
	target = "spec.forProvider.controlPlane"
)

// newWorld holds an MLCluster, with a patch, beside its cluster.
func newWorld(t *testing.T, patch string) *composetest.World {
	w := composetest.New(t, ml.New(), `
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: ml, namespace: team, generation: 3}
spec:
  clusterRef: {name: shop}
  mlBaseDomain: example.com
  jupyterHub: {enabled: true}
  postgreSQL: {enabled: true, volumeSize: 10Gi}`)
	w.Patch(w.Composite, patch)
	w.Required = map[string][]composetest.Resource{
		"control-planes": {controlPlane(w, "shop-1")},
		"node-pools":     {resource(w, "spec: {forProvider: {controlPlane: shop-1, minReplicas: 1, maxReplicas: 1, roles: [ingress-nginx]}}")},
	}
	return w
}

func resource(w *composetest.World, text string) composetest.Resource {
	r := composetest.Resource{}
	w.Patch(r, text)
	return r
}

func controlPlane(w *composetest.World, name string) composetest.Resource {
	return resource(w, "{metadata: {name: "+name+"}, spec: {forProvider: {version: v1.31.1}}, status: {atProvider: {version: v1.30.2}}}")
}

// report has the provider give an Addon a state.
func report(w *composetest.World, key, state, message string) {
	reason := "Addon"
	if state == "Ready" {
		reason = ""
	}
	w.Report(key, reason, message)
	w.Patch(w.Children[key], "status: {atProvider: {state: "+state+"}}")
}

func reportAll(w *composetest.World, state, message string) {
	for key := range w.Children {
		report(w, key, state, message)
	}
	w.Reconcile()
}

func TestPhasesFollowTheAddons(t *testing.T) {
	w := newWorld(t, "{}")
	w.Reconcile()
	w.Expect(w.Composite, "status.phase", "Pending")

	reportAll(w, "Waiting", "waiting for another")
	report(w, "postgreSQL/cloudnative-pg", "Starting", "its pod is not ready")
	w.Reconcile()
	w.Expect(w.Composite, "status.phase", "Reconciling")
	w.Expect(w.Composite, "status.message", "'cloudnative-pg: its pod is not ready'")

	reportAll(w, "Ready", "")
	w.Expect(w.Composite, "status.phase", "Ready")
	w.Expect(w.Composite, "status.observedGeneration", "3")
	w.Expect(w.Composite, "status.components[0]",
		`{name: jupyterHub, type: Ready, status: "True", reason: Ready, url: "https://jupyterhub.example.com", loginSecret: ml-stack/jupyterhub-login}`)
	if !w.Ready {
		t.Error("it is not ready")
	}

	w.Patch(w.Composite, "spec: {jupyterHub: {storageClass: fast}}")
	w.Reconcile()
	w.Expect(w.Composite, "status.components[0].reason", "Applying")

	w.Reconcile()
	report(w, hub, "Failed", "no such chart")
	w.Reconcile()
	w.Expect(w.Composite, "status.phase", "Error")
	w.Expect(w.Composite, "status.components[1].status", `"True"`)
}

func TestAComponentWithoutABackendFailsAlone(t *testing.T) {
	w := newWorld(t, "spec: {kserve: {enabled: true}}")
	w.Reconcile()
	reportAll(w, "Ready", "")
	w.Expect(w.Composite, "status.phase", "Error")
	w.Expect(w.Composite, "status.components[0].reason", "Ready")
	w.Expect(w.Composite, "status.components[1].reason", "MissingBackend")
	w.Expect(w.Composite, "status.warnings", "['kserve has no S3 store, so it is not installed: enable minIO or kserve.externalS3']")
	if w.Refusal != "" {
		t.Errorf("it is refused: %s", w.Refusal)
	}
}

func TestASecondInstanceShowsNoAddress(t *testing.T) {
	w := newWorld(t, "{}")
	w.Reconcile()
	for _, child := range w.Desired {
		w.Expect(child, "spec.forProvider.claim", "{name: MLCluster, holder: MLCluster.skerry.dev team/ml}")
	}
	reportAll(w, "Conflict", "team/first has it")
	w.Expect(w.Composite, "status.phase", "Error")
	w.Expect(w.Composite, "status.components[0]", `{name: jupyterHub, type: Ready, status: "False", reason: Conflict, message: "jupyterhub: team/first has it"}`)
}

func TestARefusalLeavesWhatRuns(t *testing.T) {
	w := newWorld(t, "{}")
	w.Converge()
	before := w.Desired
	w.Patch(w.Composite, "spec: {jupyterHub: {externalDatabase: {enabled: true, starVaultUserSecretPath: 'a/data/b#c', starVaultPassSecretPath: 'a/data/b#d'}}}")
	w.Reconcile()
	w.Expect(w.Composite, "status.phase", "Error")
	w.TakeRefusedMark()
	if !strings.Contains(w.Refusal, "is outside") || !reflect.DeepEqual(w.Desired, before) {
		t.Errorf("the refusal is %q, and the Addons are %v", w.Refusal, w.Desired)
	}
}

func TestEachVariantFindsItsTarget(t *testing.T) {
	t.Run("namespaced", func(t *testing.T) {
		w := newWorld(t, "{}")
		w.Reconcile()
		w.Expect(w.Desired[hub], "metadata.namespace", "team")
		w.Expect(w.Desired[hub], target, "shop-1")
		w.Expect(w.Desired[hub], "metadata.annotations[skerry.dev/routed-hosts]", "jupyterhub.example.com")
		w.Expect(w.Desired["ingress-nginx/ingress-nginx"], "spec.forProvider.chart.version", "4.14.5") // for the minor that runs
	})
	t.Run("cluster-scoped", func(t *testing.T) {
		w := newWorld(t, "{kind: XMLCluster, metadata: {namespace: null}, spec: {clusterRef: {namespace: team}}}")
		w.Reconcile()
		w.Expect(w.Desired[hub], "apiVersion", "infra.skerry.dev/v1alpha1")
		w.Expect(w.Desired[hub], "spec.targetNamespace", "skerry-ml")
		w.Expect(w.Desired[hub], "spec.forProvider.controlPlaneNamespace", "team")
		w.Expect(w.Desired[hub], target, "shop-1")
	})
	t.Run("the host", func(t *testing.T) {
		w := newWorld(t, "{apiVersion: apps.nova-platform.io/v1alpha1, kind: MLInfrastructure, metadata: {namespace: null}, spec: {clusterRef: null}}")
		w.Reconcile()
		operator := w.Desired["nvidiaGpuOperator/gpu-operator"]
		w.Expect(operator, "spec.forProvider.host", "true")
		w.Expect(operator, "spec.forProvider.dependsOn", "null")
		w.Expect(operator, "spec.forProvider.claim.name", "MLInfrastructure")
	})
	t.Run("a cloud", func(t *testing.T) {
		w := newWorld(t, "{}")
		w.Required = map[string][]composetest.Resource{
			"control-planes": nil,
			"addons":         {resource(w, "spec: {forProvider: {kubeconfigSecretRef: {name: connection, key: k}}}")},
			"cluster":        {resource(w, "spec: {nodeGroups: {web: {maxReplicas: 1, roles: [ingress-nginx]}}}")},
		}
		w.Reconcile()
		w.Expect(w.Desired[hub], "spec.forProvider.kubeconfigSecretRef", "{name: connection, key: k}")
		w.Expect(w.Desired[hub], target, "null")
		w.Expect(w.Desired["ingress-nginx/ingress-nginx"], "spec.forProvider.values.controller.service.type", "LoadBalancer")
	})
}

func TestTheClusterMayComeLater(t *testing.T) {
	w := newWorld(t, "{}")
	found := w.Required
	w.Required = map[string][]composetest.Resource{"control-planes": nil}
	w.Reconcile()
	w.Expect(w.Composite, "status.message", "there is no cluster shop in namespace team")
	w.Expect(w.Desired[hub], target, names.Owner{Kind: "KubernetesCluster.skerry.dev", Namespace: "team", Name: "shop"}.ControlPlane())

	w.Expect(w.Composite, "status.clusterMissing", "true")

	w.Required = found
	w.Reconcile()
	w.Expect(w.Composite, "status.clusterMissing", "null")
	w.Expect(w.Desired[hub], target, "shop-1")
}

func TestNamesakesNeedAKindUnlessOneIsInUse(t *testing.T) {
	fresh, running := newWorld(t, "{}"), newWorld(t, "{}")
	running.Reconcile()
	for _, w := range []*composetest.World{fresh, running} {
		w.Required["control-planes"] = []composetest.Resource{controlPlane(w, "shop-0"), controlPlane(w, "shop-1")}
		w.Reconcile()
	}
	if !strings.Contains(fresh.Refusal, "clusterRef.kind") || running.Refusal != "" {
		t.Errorf("the refusals are %q and %q", fresh.Refusal, running.Refusal)
	}
	running.Expect(running.Desired[hub], target, "shop-1")
}

func TestAnAddressOfAnotherTeamIsReported(t *testing.T) {
	w := newWorld(t, "{}")
	w.Patch(w.Required["control-planes"][0], `status: {conditions: [{type: HostsOwned, status: "False", message: jupyterhub.example.com is taken}]}`)
	w.Reconcile()
	w.Expect(w.Composite, "status.warnings", "['jupyterHub is not routed: choose another mlBaseDomain (jupyterhub.example.com is taken)']")
	reportAll(w, "Ready", "")
	w.Expect(w.Composite, "status.components[0].reason", "NotServed")
}

func TestAComponentThatIsNotServedIsNotReady(t *testing.T) {
	w := newWorld(t, "{}")
	pools := w.Required["node-pools"]
	w.Required["node-pools"] = nil
	w.Reconcile()
	reportAll(w, "Starting", "its pod is not ready")
	w.Expect(w.Composite, "status.phase", "Reconciling") // The node groups may be yet to come.

	reportAll(w, "Ready", "")
	w.Expect(w.Composite, "status.phase", "Error")
	w.Expect(w.Composite, "status.components[0].reason", "NotServed")
	if w.Ready {
		t.Error("it is ready")
	}

	w.Required["node-pools"] = pools
	w.Reconcile()
	reportAll(w, "Ready", "")
	w.Expect(w.Composite, "status.phase", "Ready")
}
