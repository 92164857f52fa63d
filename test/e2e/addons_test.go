package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// greeter is a chart with a ConfigMap, and a pod that prints it.
var greeter = map[string]string{
	"values.yaml": "greeting: hello",
	"templates/greeter.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: greeting}
data: {text: {{ quote .Values.greeting }}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: greeter}
spec:
  selector: {matchLabels: {app: greeter}}
  template:
    metadata: {labels: {app: greeter}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: greeter
          image: ` + harness.Busybox + `
          command: [sh, -c, 'echo "$text"; exec sleep 3600']
          envFrom: [{configMapRef: {name: greeting}}]
`,
}

// follower is a chart that notes whether the greeter was ready when it was installed.
var follower = map[string]string{"templates/follower.yaml": `
{{- $greeter := lookup "apps/v1" "Deployment" "greeter" "greeter" }}
apiVersion: v1
kind: ConfigMap
metadata: {name: greeting}
data: {text: "{{ dig "status" "readyReplicas" 0 $greeter }} ready before me"}
`}

func TestApplicationsFollowTheSpec(t *testing.T) {
	parallel(t)
	ns, box := harness.Namespace(t), harness.Sandbox(t)
	repository := box.PushChart("greeter", "1.0.0", greeter)
	box.PushChart("greeter", "2.0.0", map[string]string{"templates/broken.yaml": `{{ fail "this version is broken" }}`})
	box.PushChart("follower", "1.0.0", follower)
	example := contentOf(t, harness.Source("examples", "applications", "custom-resource.yaml"))
	cluster := ns.Apply(example + fmt.Sprintf(`
    follower: {chart: {repository: %[1]q, name: follower, version: 1.0.0}, dependsOn: [greeter]}
    greeter: {chart: {repository: %[1]q, name: greeter, version: 1.0.0}}
  addons: {certManager: {enabled: true}}
`, repository))
	ns.WaitReady(cluster)
	tenant := ns.Tenant(cluster.GetName())

	t.Log("Applications install in order, and a CRD together with its object.")
	awaitGreeting(t, tenant, "follower", "1 ready before me")
	lighthouse := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Lighthouse"}}
	if err := tenant.Get(t.Context(), client.ObjectKey{Namespace: "lighthouses", Name: "north-point"}, lighthouse); err != nil {
		t.Error(err)
	}

	t.Log("Values change, and a misspelt key is named.")
	ns.Patch(cluster, "spec: {applications: {greeter: {values: {greeting: ahoy, greting: typo}}}}")
	ns.WaitReady(cluster)
	greeting := awaitGreeting(t, tenant, "greeter", "ahoy")
	if warnings := strings.Join(ns.Status(cluster).Warnings, "\n"); !strings.Contains(warnings, "greting") || !strings.Contains(warnings, "placeholder") {
		t.Errorf("the warnings name neither the key nor the placeholders:\n%s", warnings)
	}

	t.Log("Drift is repaired at the next look.")
	ns.Patch(addonOf(t, ns, "greeter"), "metadata: {annotations: {crossplane.io/poll-interval: 2s}}")
	greeting.Data["text"] = "edited"
	if err := tenant.Update(t.Context(), greeting); err != nil {
		t.Fatal(err)
	}
	awaitGreeting(t, tenant, "greeter", "ahoy")

	t.Log("A chart that does not render leaves the release as it was.")
	ns.Patch(cluster, "spec: {applications: {greeter: {chart: {version: 2.0.0}, values: {greeting: lost}}}}")
	awaitClusterMessage(t, ns, cluster, "greeter", "this version is broken")
	awaitGreeting(t, tenant, "greeter", "ahoy")

	t.Log("What is disabled or removed is uninstalled.")
	certManager := addonOf(t, ns, "cert-manager")
	ns.Patch(cluster, "spec: {addons: {certManager: {enabled: false}}, applications: {greeter: null, follower: null}}")
	ns.WaitGone(certManager)
	if records := releaseRecords(t, tenant, "cert-manager"); len(records) != 0 {
		t.Errorf("cert-manager still has %d release records", len(records))
	}
	harness.Eventually(t, "the application to go", func() error {
		if err := tenant.Get(t.Context(), client.ObjectKeyFromObject(greeting), greeting); !kerrors.IsNotFound(err) {
			return errors.Join(errors.New("its ConfigMap is there"), err)
		}
		return nil
	})
	ns.WaitReady(cluster)
}

func TestAPodFromAChartRunsOnARealNode(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	ns.RealMachines()
	repository := harness.Sandbox(t).PushChart("real-greeter", "1.0.0", greeter)
	ns.WaitReady(ns.Cluster("real", fmt.Sprintf(
		"applications: {greeter: {chart: {repository: %q, name: real-greeter, version: 1.0.0}, values: {greeting: ahoy}}}", repository)))

	pods := ns.Tenant("real").Clientset.CoreV1().Pods("greeter")
	harness.Eventually(t, "the pod's greeting", func() error {
		list, err := pods.List(t.Context(), metav1.ListOptions{})
		if err != nil || len(list.Items) != 1 {
			return errors.Join(errors.New("there is not exactly one pod"), err)
		}
		log, err := pods.GetLogs(list.Items[0].Name, &corev1.PodLogOptions{}).DoRaw(t.Context())
		if err != nil || string(log) != "ahoy\n" {
			return errors.Join(fmt.Errorf("its log is %q", log), err)
		}
		return nil
	})
}

// This test kills the provider, so it runs alone.
func TestAnInstallOutwaitsLateNodesAndAKilledProvider(t *testing.T) {
	ns, box := harness.Namespace(t), harness.Sandbox(t)
	repository := box.PushChart("hooked", "1.0.0", map[string]string{"templates/hooked.yaml": `
apiVersion: v1
kind: ConfigMap
metadata: {name: greeting}
data: {text: first}
---
apiVersion: batch/v1
kind: Job
metadata: {name: hook, annotations: {helm.sh/hook: post-install}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: hook, image: ` + harness.Busybox + `, command: [sleep, "0"]}]}}}
`})
	ns.Annotate("sandbox.skerry.dev/hold", "true")
	cluster := ns.Cluster("late", "addons: {certManager: {enabled: true}}")
	tenant := ns.Tenant("late")
	hooked := ns.Apply(fmt.Sprintf(`{apiVersion: infra.m.skerry.dev/v1alpha1, kind: Addon, metadata: {name: hooked}, spec: {forProvider: {
  controlPlaneSelector: {matchLabels: {skerry.dev/cluster: late}}, namespace: hooked, releaseName: hooked, timeout: 3s,
  chart: {repository: %q, name: hooked, version: 1.0.0}}}}`, repository))
	before := awaitGreeting(t, tenant, "hooked", "first")

	awaitAttempt := func(revision string) {
		harness.Eventually(t, "attempt "+revision+" to be under way", func() error {
			if !slices.ContainsFunc(releaseRecords(t, tenant, "hooked"), func(s corev1.Secret) bool {
				return len(s.Labels["version"]) > len(revision) || s.Labels["version"] >= revision
			}) {
				return errors.New("it has not begun")
			}
			return nil
		})
	}
	awaitAttempt("4")
	// With a long time-out, the provider is sure to die in the middle of an attempt.
	ns.Patch(hooked, "spec: {forProvider: {timeout: 5m}}")
	awaitAttempt("5")
	box.Stop(harness.Provider)
	if !slices.ContainsFunc(releaseRecords(t, tenant, "hooked"), func(s corev1.Secret) bool { return s.Labels["status"] == "pending-install" }) {
		t.Fatal("the provider did not die during an install")
	}
	if records := releaseRecords(t, tenant, "cert-manager"); len(records) != 0 {
		t.Error("cert-manager was installed before the network was ready")
	}
	box.Start(harness.Provider)

	ns.Annotate("sandbox.skerry.dev/hold", "false")
	ns.WaitReady(cluster)
	ns.WaitReady(hooked)
	if after := awaitGreeting(t, tenant, "hooked", "first"); after.UID != before.UID {
		t.Error("the release was uninstalled on the way")
	}
	for _, release := range []string{"cilium", "coredns", "cert-manager"} {
		if records := releaseRecords(t, tenant, release); len(records) != 1 || records[0].Labels["version"] != "1" {
			t.Errorf("%s was not installed exactly once", release)
		}
	}
	if readySince(addonOf(t, ns, "cert-manager")).Before(readySince(addonOf(t, ns, "coredns"))) {
		t.Error("cert-manager was ready before CoreDNS")
	}
}

func TestManifestsWrittenForHikubeBecomeReady(t *testing.T) {
	t.Parallel() // Its subtests take the slots.
	for file, releases := range map[string][]string{
		"hikube-development.yaml": {"cert-manager", "ingress-nginx"},
		"hikube-production.yaml":  {"cert-manager", "ingress-nginx", "flux2", "kube-state-metrics", "velero"},
	} {
		t.Run(file, func(t *testing.T) {
			parallel(t)
			manifest := usersManifest(t, file)
			ns := harness.Namespace(t)
			cluster := ns.Apply(manifest)
			ns.WaitReady(cluster)
			rows := ns.Status(cluster).Addons
			for _, release := range releases {
				if !slices.ContainsFunc(rows, func(row v1alpha1.AddonStatus) bool { return row.Name == release && row.Ready }) {
					t.Errorf("%s is not among the ready addons: %+v", release, rows)
				}
			}
		})
	}
}

// usersManifest reads a manifest that was written for another platform, or skips the test.
func usersManifest(t *testing.T, file string) string {
	t.Helper()
	folder := os.Getenv("SKERRY_MANIFESTS")
	if folder == "" {
		t.Skip("SKERRY_MANIFESTS does not name a folder of users' manifests")
	}
	return contentOf(t, filepath.Join(folder, "accepted", file))
}

func awaitGreeting(t *testing.T, tenant *harness.API, namespace, want string) *corev1.ConfigMap {
	t.Helper()
	greeting := &corev1.ConfigMap{}
	harness.Eventually(t, "the greeting in "+namespace, func() error {
		if err := tenant.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "greeting"}, greeting); err != nil {
			return err
		}
		if got := greeting.Data["text"]; got != want {
			return fmt.Errorf("it is %q, not %q", got, want)
		}
		return nil
	})
	return greeting
}

func awaitClusterMessage(t *testing.T, ns *harness.NS, cluster *unstructured.Unstructured, words ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprintf("a message with %q", words), func() error {
		message := ns.Status(cluster).Message
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(message, word) }) {
			return fmt.Errorf("it is %q", message)
		}
		return nil
	})
}

func addonOf(t *testing.T, ns *harness.NS, release string) *infra.Addon {
	t.Helper()
	var addons infra.AddonList
	ns.List(&addons)
	i := slices.IndexFunc(addons.Items, func(a infra.Addon) bool { return a.Parameters().ReleaseName == release })
	if i < 0 {
		t.Fatalf("no Addon has the release %s", release)
	}
	return &addons.Items[i]
}

func readySince(a *infra.Addon) time.Time { return a.GetCondition("Ready").LastTransitionTime.Time }

func releaseRecords(t *testing.T, tenant *harness.API, release string) []corev1.Secret {
	t.Helper()
	var records corev1.SecretList
	if err := tenant.List(t.Context(), &records, client.MatchingLabels{"owner": "helm", "name": release}); err != nil {
		t.Fatal(err)
	}
	return records.Items
}
