package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// notesReader prints the web server's page, once its name resolves and it answers.
const notesReader = `
apiVersion: v1
kind: Pod
metadata: {name: %s, namespace: default}
spec:
  nodeSelector: {` + names.LabelNodeGroup + `: workers}
  restartPolicy: Never
  containers:
    - name: main
      image: ` + harness.Busybox + `
      command: [sh, -c, 'for try in $(seq 300); do timeout 3 wget -qO- http://notes 2>/dev/null && exit; sleep 1; done; timeout 3 wget -qO- http://notes']`

// This is the tour of `make demo`, less its GPU job.
func TestPodsFindEachOtherAreMeasuredAndKeepTheirFiles(t *testing.T) {
	parallel(t)
	harness.Sandbox(t).NeedStandIn(control.KubeVirt, noHotplug)
	ns := harness.Namespace(t)
	ns.RealMachines()
	r := newWorkerRig(t, ns, "nodeGroups: {workers: {minReplicas: 1, maxReplicas: 1}, data: {minReplicas: 1, maxReplicas: 1}}")
	worker, first := r.settle("workers", 1)[0], r.settle("data", 1)[0]
	r.tenant.ReportPodsOnFailure(t)
	app, err := os.ReadFile(harness.Source("hack", "demo-app.yaml"))
	must.Succeed(t, err)
	createAll(t, r.tenant, string(app))

	t.Log("A pod finds another by name, on the other node, and is seen there by its own address.")
	reader := readNotes(t, r.tenant, "first-reader", first)
	if log, err := podLog(t, r.tenant, "notes-0"); err != nil || !strings.Contains(log, reader.Status.PodIP+"]") {
		t.Errorf("the server's log does not name %s: %q (%v)", reader.Status.PodIP, log, err)
	}

	t.Log("The aggregation layer serves what `kubectl top` prints.")
	awaitMetrics(t, r.tenant, "nodes", worker, first)
	awaitMetrics(t, r.tenant, "namespaces/default/pods", "notes-0")

	t.Log("The file survives the replacement of its node.")
	r.edit("data", "{ephemeralStorage: 21Gi}")
	readNotes(t, r.tenant, "second-reader", first, r.settle("data", 1, first)[0])

	t.Log("The disk on the host goes with its claim.")
	var disks corev1.PersistentVolumeClaimList
	if ns.List(&disks); len(disks.Items) != 1 {
		t.Fatalf("the host has %d disks, want 1", len(disks.Items))
	}
	for _, object := range parseAll(t, string(app)) {
		must.Succeed(t, r.tenant.Delete(t.Context(), object))
	}
	must.Succeed(t, r.tenant.DeleteAllOf(t.Context(), &corev1.PersistentVolumeClaim{}, client.InNamespace("default")))
	ns.WaitGone(&disks.Items[0])
}

func parseAll(t *testing.T, manifest string) (objects []*unstructured.Unstructured) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		object := &unstructured.Unstructured{}
		must.Succeed(t, yaml.Unmarshal([]byte(document), object))
		objects = append(objects, object)
	}
	return objects
}

func createAll(t *testing.T, api *harness.API, manifest string) {
	t.Helper()
	for _, object := range parseAll(t, manifest) {
		must.Succeed(t, api.Create(t.Context(), object))
	}
}

func podLog(t *testing.T, api *harness.API, name string) (string, error) {
	log, err := api.Clientset.CoreV1().Pods("default").GetLogs(name, &corev1.PodLogOptions{}).DoRaw(t.Context())
	return string(log), err
}

// readNotes runs a pod that fetches the file, which must have a line from each of these nodes.
func readNotes(t *testing.T, tenant *harness.API, name string, nodes ...string) *corev1.Pod {
	t.Helper()
	createAll(t, tenant, fmt.Sprintf(notesReader, name))
	pod := &corev1.Pod{}
	harness.Eventually(t, name+" to get an answer", func() error {
		if err := tenant.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: name}, pod); err != nil || pod.Status.Phase == corev1.PodSucceeded {
			return err
		}
		if pod.Status.Phase == corev1.PodFailed {
			t.Fatalf("%s has failed", name)
		}
		return fmt.Errorf("it is %s", pod.Status.Phase)
	})
	want := "written on " + strings.Join(nodes, "\nwritten on ") + "\n"
	if got, err := podLog(t, tenant, name); got != want {
		t.Fatalf("%s got %q (%v), want %q", name, got, err, want)
	}
	return pod
}

// awaitMetrics waits until metrics-server has measured the memory of each of these nodes or pods.
func awaitMetrics(t *testing.T, tenant *harness.API, resource string, wanted ...string) {
	t.Helper()
	type usage struct{ Usage corev1.ResourceList }
	for _, name := range wanted {
		harness.Eventually(t, "the metrics of "+name, func() error {
			var metrics struct {
				usage
				Containers []usage
			}
			raw, err := tenant.Clientset.Discovery().RESTClient().Get().AbsPath("/apis/metrics.k8s.io/v1beta1", resource, name).DoRaw(t.Context())
			if err := errors.Join(err, json.Unmarshal(raw, &metrics)); err != nil {
				return err
			}
			if !slices.ContainsFunc(append(metrics.Containers, metrics.usage), func(u usage) bool { return u.Usage.Memory().Sign() > 0 }) {
				return fmt.Errorf("no memory is in use: %s", raw)
			}
			return nil
		})
	}
}
