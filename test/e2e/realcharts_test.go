//go:build realcharts

package e2e

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/pack"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const realRepository = "oci://" + control.Registry + "/real"

// Nodes are simulated and run no image. This shows that a real API server takes
// every object of the real charts in our order, and that the releases come to rest.
func TestRealChartsInstallEveryAddon(t *testing.T) {
	ns := realChartsNamespace(t)
	ns.Apply("{apiVersion: v1, kind: Secret, metadata: {name: velero-credentials}, stringData: {username: key, password: secret}}")
	cluster := ns.Cluster("real", `
nodeGroups:
  md0: {minReplicas: 1, maxReplicas: 2, instanceType: u1.2xlarge, roles: [ingress-nginx]}
addons:
  certManager: {enabled: true}
  fluxcd: {enabled: true}
  gatewayAPI: {enabled: true}
  gpuOperator: {enabled: true}
  ingressNginx: {enabled: true, hosts: [real-charts.example.com]}
  monitoringAgents: {enabled: true}
  velero: {enabled: true}
`)
	standInForImages(t, ns.Tenant("real"))
	awaitAddons(t, ns, cluster)

	t.Log("Every chart that takes overrides upgrades, and the optional ones uninstall.")
	ns.Patch(cluster, `spec: {addons: {
  cilium: {valuesOverride: {podLabels: {a: b}}}, coredns: {valuesOverride: {podAnnotations: {a: b}}},
  verticalPodAutoscaler: {valuesOverride: {recommender: {replicas: 1}}}, certManager: {valuesOverride: {podLabels: {a: b}}},
  fluxcd: {valuesOverride: {logLevel: debug}}, gpuOperator: {valuesOverride: {gfd: {enabled: false}}},
  ingressNginx: {valuesOverride: {ingress-nginx: {commonLabels: {a: b}}}}, velero: {valuesOverride: {podLabels: {a: b}}}}}`)
	awaitAddons(t, ns, cluster)
	optional := []*infra.Addon{}
	for _, release := range []string{"cert-manager", "flux2", "gpu-operator", "ingress-nginx", "velero", "kube-state-metrics"} {
		optional = append(optional, addonOf(t, ns, release))
	}
	ns.Patch(cluster, `spec: {addons: {certManager: {enabled: false}, fluxcd: {enabled: false}, gpuOperator: {enabled: false},
  ingressNginx: {enabled: false}, monitoringAgents: {enabled: false}, velero: {enabled: false}}}`)
	for _, addon := range optional {
		ns.WaitGone(addon)
	}
}

func TestRealChartsInstallTheMLStack(t *testing.T) {
	ns := realChartsNamespace(t)
	ns.Cluster("real", "nodeGroups: {md0: {minReplicas: 1, maxReplicas: 3, instanceType: u1.2xlarge, roles: [ingress-nginx]}}")
	standInForImages(t, ns.Tenant("real"))
	awaitAddons(t, ns, ns.Apply(timeSlicing+`
---
apiVersion: skerry.dev/v1alpha1
kind: MLInfrastructure
metadata: {name: real}
spec:
  clusterRef: {name: real}
  nvidiaGpuOperator: {timeSlicing: {enabled: true, configRef: time-slicing}}
`))
	stack := ns.Apply(`
apiVersion: skerry.dev/v1alpha1
kind: MLCluster
metadata: {name: real}
spec:
  clusterRef: {name: real}
  mlBaseDomain: real-charts.example.com
  jupyterHub: {enabled: true}
  airFlow: {enabled: true}
  mlFlow: {enabled: true}
  kubeRay: {enabled: true}
  kserve: {enabled: true}
  postgreSQL: {enabled: true}
  minIO: {enabled: true}
`)
	awaitAddons(t, ns, stack)

	t.Log("Every component upgrades.")
	ns.Patch(stack, "spec: {tolerations: [{key: ml, operator: Exists}]}")
	awaitAddons(t, ns, stack)
	for _, release := range []string{"jupyterhub", "airflow", "mlflow", "kuberay-operator", "kserve-resources", "postgresql", "minio"} {
		if addonOf(t, ns, release).Observation().Revision < 2 {
			t.Errorf("%s was not upgraded", release)
		}
	}
}

// awaitAddons logs what the Addons go through until their owner is Ready.
func awaitAddons(t *testing.T, ns *harness.NS, owner *unstructured.Unstructured) {
	t.Helper()
	told := map[string]string{}
	harness.Eventually(t, "every Addon to be Ready", func() error {
		var addons infra.AddonList
		ns.List(&addons)
		var unready error
		for _, a := range addons.Items {
			seen := a.Observation()
			line := fmt.Sprintf("%s %s revision %d: %s", seen.State, seen.Chart, seen.Revision, a.GetCondition("Ready").Message)
			if told[a.Name] != line && seen.State != infra.AddonWaiting {
				told[a.Name] = line
				t.Log(time.Now().Format(time.TimeOnly), a.Parameters().ReleaseName, line)
			}
			if seen.Placeholder || len(seen.UnknownValues) > 0 {
				t.Fatalf("%s has the status %+v", a.Name, seen)
			}
			if seen.State != infra.AddonReady {
				unready = errors.Join(unready, errors.New(line))
			}
		}
		if phase, _, _ := unstructured.NestedString(owner.Object, "status", "phase"); phase != "Ready" {
			return errors.Join(unready, fmt.Errorf("%s is %s", owner.GetName(), phase), ns.Refresh(owner))
		}
		return unready
	})
	ns.WaitReady(owner)
}

// realChartsNamespace points the Catalog at the real charts until the test ends.
func realChartsNamespace(t *testing.T) *harness.NS {
	box := harness.Sandbox(t)
	current, err := catalog.Load(t.Context(), harness.Host())
	if err != nil {
		t.Fatal(err)
	}
	charts := map[string]map[string]any{}
	for key, chart := range catalog.Defaults().Charts {
		chart.Name, chart.Version = cmp.Or(chart.Name, key), cmp.Or(chart.VersionByMinor[current.DefaultVersion], chart.Version)
		entry := map[string]any{"placeholder": nil, "name": nil, "repository": nil, "version": chart.Version}
		if charts[key] = entry; chart.Version == "" {
			continue // Skerry writes these objects itself.
		}
		content := harness.DownloadChart(t, chart)
		if err := (pack.Chart{Name: chart.Name, Version: chart.Version}).PushArchive(t.Context(), content, realRepository, box.Transport()); err != nil {
			t.Fatal(err)
		}
		if chart.Repository != "" {
			entry["repository"] = realRepository
		} else {
			entry["manifests"] = fmt.Sprintf("http://%s/v2/real/%s/blobs/sha256:%x", control.Registry, chart.Name, sha256.Sum256(content))
		}
	}
	patch, err := json.Marshal(charts)
	if err != nil {
		t.Fatal(err)
	}
	box.PatchCatalog(fmt.Sprintf(`spec: {charts: %s, backups: {bucket: backups},
  monitoring: {metricsURL: "http://metrics.example/write", logsURL: "http://logs.example"}}`, patch))
	awaitRollout(t, catalogv1.RolloutComplete, "")
	return harness.Namespace(t)
}

// standInForImages does, until the test ends, the least that the charts' own
// programs would: it lets requests past their webhooks and binds their claims.
func standInForImages(t *testing.T, tenant *harness.API) {
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			// What fails is tried again, and shows as an Addon that is not Ready.
			_ = errors.Join(openWebhooks(ctx, tenant, "Validating"), openWebhooks(ctx, tenant, "Mutating"), provideVolumes(ctx, tenant))
		}, time.Second)
	})
	t.Cleanup(running.Wait)
}

func openWebhooks(ctx context.Context, tenant *harness.API, phase string) error {
	list := &unstructured.UnstructuredList{Object: map[string]any{
		"apiVersion": "admissionregistration.k8s.io/v1", "kind": phase + "WebhookConfigurationList",
	}}
	err := tenant.List(ctx, list)
	for _, configuration := range list.Items {
		before := configuration.DeepCopy()
		webhooks, _ := configuration.Object["webhooks"].([]any)
		open := true
		for _, item := range webhooks {
			webhook := item.(map[string]any)
			open = open && webhook["matchConditions"] != nil
			webhook["matchConditions"] = []any{map[string]any{"name": "no-server", "expression": "false"}}
		}
		if !open {
			err = errors.Join(err, tenant.Patch(ctx, &configuration, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
		}
	}
	return err
}

func provideVolumes(ctx context.Context, tenant *harness.API) error {
	var claims corev1.PersistentVolumeClaimList
	err := tenant.List(ctx, &claims)
	for _, claim := range claims.Items {
		if claim.Spec.VolumeName != "" {
			continue
		}
		err = errors.Join(err, tenant.Create(ctx, &corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{Name: string(claim.UID)},
			Spec: corev1.PersistentVolumeSpec{
				Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
				StorageClassName:       ptr.Deref(claim.Spec.StorageClassName, ""),
				ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
				PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/simulated"}},
			},
		}))
	}
	return err
}
