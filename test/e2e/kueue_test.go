//go:build real

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/addons"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// Kueue runs as a pod on a real node, from its own chart with Skerry's values.
func TestKueueAdmitsCompetingGangsOneAfterTheOther(t *testing.T) {
	box, host := harness.Sandbox(t), newGPUHost(t, 3)
	publishKueue(t, box)
	a := host.teamIn(realMachines(t), "gpu: {GPU}", `kueue: {enabled: true, valuesOverride: {controllerManager: {manager: {
  image: {repository: sandbox.skerry.dev/addons/kueue, tag: built}, podSecurityContext: {runAsUser: 65532}, resources: {requests: {cpu: 100m}}}}}}`)
	awaitTeams(&a)

	// The host has room for one gang and a half, and the queue for both.
	a.rig.atMostVMs("gpu", 2)
	a.rig.countAlways(a.tenant, metav1.NamespaceDefault, &corev1.Pod{}, "pods that have not ended", 0, 2, func(o client.Object) bool {
		return o.(*corev1.Pod).Status.Phase != corev1.PodSucceeded
	})
	var jobs []*unstructured.Unstructured
	for _, name := range []string{"red", "blue"} {
		jobs = append(jobs, a.submit(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, labels: {kueue.x-k8s.io/queue-name: gpus}},
  spec: {parallelism: 2, completions: 2, template: {metadata: {labels: {app: %[1]s}}, spec: {restartPolicy: Never,
    containers: [{name: main, image: %q, command: [sleep, "15"], resources: {limits: {nvidia.com/gpu: 1}}}]}}}}`, name, harness.Busybox)))
	}
	// Kueue orders its queue by the second, so either gang may be first.
	var pods corev1.PodList
	harness.Eventually(t, "a gang to be admitted", func() error {
		if err := a.tenant.List(t.Context(), &pods, client.InNamespace(metav1.NamespaceDefault)); err != nil || len(pods.Items) > 0 {
			return err
		}
		return errors.New("there is no pod")
	})
	if pods.Items[0].Labels["app"] != jobs[0].GetName() {
		slices.Reverse(jobs)
	}
	a.awaitRunning(jobs[0].GetName(), 2)
	a.awaitCondition(jobs[1], "Suspended", metav1.ConditionTrue, "")
	a.awaitRunning(jobs[1].GetName(), 2)
	for _, job := range jobs {
		a.awaitCondition(job, "Complete", metav1.ConditionTrue, "")
	}
}

func realMachines(t *testing.T) *harness.NS {
	ns := harness.Namespace(t)
	ns.RealMachines()
	return ns
}

// publishKueue puts Kueue's image and chart, both from its Go module, in the sandbox's Catalog.
func publishKueue(t *testing.T, box *harness.Box) {
	store, err := programs.Open(os.Stderr)
	must.Succeed(t, err)
	program, err := store.Tool(t.Context(), programs.Kueue)
	must.Succeed(t, err)
	must.Succeed(t, addons.PublishImage(t.Context(), "addons/kueue:built", "manager", program, remote.WithTransport(box.Transport())))

	module, err := store.ModuleDir(t.Context(), programs.Kueue)
	must.Succeed(t, err)
	version := catalog.Defaults().Charts["kueue"].Version
	must.Succeed(t, holds("the folder of Kueue's module", module, "@v"+version))
	chart, files := os.DirFS(filepath.Join(module, "charts", "kueue")), map[string]string{}
	must.Succeed(t, fs.WalkDir(chart, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(chart, path)
		files[path] = string(content)
		return err
	}))
	repository := box.PushChart("kueue", version, files)
	box.PatchCatalog(fmt.Sprintf("spec: {charts: {kueue: {repository: %q, version: %q, placeholder: false}}}", repository, version))
	awaitRollout(t, catalogv1.RolloutComplete, "")
}
