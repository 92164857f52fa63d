package e2e

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// A gpuHost has GPUs of a model that only one test knows.
type gpuHost struct {
	t     *testing.T
	model string
}

func newGPUHost(t *testing.T, gpus int64) gpuHost {
	harness.Sandbox(t)
	id := crc32.ChecksumIEEE([]byte(t.Name()))
	h, device := gpuHost{t, fmt.Sprintf("example.com/gpu-%x", id)}, fmt.Sprintf("%04X:%04X", id>>16, id&0xffff)
	// It is reserved for no namespace, so only its taint keeps the VMs of other tests off it.
	node := standin.Host{Name: fmt.Sprintf("shared-%x", id), GPUs: map[string]int64{device: gpus}}.Node()
	node.Spec.Taints = []corev1.Taint{{Key: "gpus", Effect: corev1.TaintEffectPreferNoSchedule}}
	must.Succeed(t, harness.Host().Create(t.Context(), node))
	h.configure(fmt.Sprintf(`{"pciVendorSelector": %q}`, device))
	t.Cleanup(func() {
		h.configure("null")
		must.Succeed(t, harness.Host().Delete(context.Background(), node))
	})
	return h
}

// configure merges JSON into the model's entry of the Catalog.
func (h gpuHost) configure(settings string) {
	h.t.Helper()
	site := &catalogv1.Catalog{}
	site.Name = catalogv1.Name
	patch := fmt.Appendf(nil, `{"spec": {"gpus": {%q: %s}}}`, h.model, settings)
	must.Succeed(h.t, harness.Host().Patch(context.Background(), site, client.RawPatch(types.MergePatchType, patch)))
}

// A gpuTeam is a namespace with one cluster.
type gpuTeam struct {
	scaling
	rig   *workerRig
	model string
}

// team creates a cluster with a system node. In its groups, GPU stands for one of the host's.
func (h gpuHost) team(groups, addons string) gpuTeam {
	return h.teamIn(harness.Namespace(h.t), groups, addons)
}

func (h gpuHost) teamIn(ns *harness.NS, groups, addons string) gpuTeam {
	groups = regexp.MustCompile(`\bGPU\b`).ReplaceAllLiteralString(groups, "gpus: [{name: "+h.model+"}]")
	rig := &workerRig{NS: ns, t: h.t}
	rig.cluster = rig.Cluster("demo", fmt.Sprintf("{addons: {gpuOperator: {enabled: true}, %s}, nodeGroups: {system: {minReplicas: 1, maxReplicas: 1}, %s}}", addons, groups))
	return gpuTeam{scaling{T: h.t, ns: rig.NS, cluster: rig.cluster}, rig, h.model}
}

func awaitTeams(teams ...*gpuTeam) {
	for _, team := range teams {
		team.scaling = startScaling(team.T, team.ns, team.cluster)
		team.rig.tenant = team.tenant
	}
}

// gpuPod is the template of a pod with one GPU, which runs until it is deleted.
func gpuPod(app, metadata, spec string) string {
	return fmt.Sprintf(`{metadata: {labels: {app: %s}, %s}, spec: {containers: [{name: main, image: %q, resources: {limits: {nvidia.com/gpu: 1}}}], %s}}`,
		app, metadata, harness.Busybox, spec)
}

func (g gpuTeam) deploy(app string, replicas int, group string) *unstructured.Unstructured {
	return g.submit(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}}, template: %[3]s}}`,
		app, replicas, gpuPod(app, "", fmt.Sprintf("nodeSelector: {%s: %s}", names.LabelNodeGroup, group))))
}

func (g gpuTeam) submitJob(app string, pods int, podMetadata string) *unstructured.Unstructured {
	return g.submit(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {parallelism: %d, completions: %[2]d, template: %s}}`,
		app, pods, gpuPod(app, podMetadata, "restartPolicy: Never")))
}

func (g gpuTeam) remove(object client.Object) {
	g.Helper()
	must.Succeed(g, g.tenant.Delete(g.Context(), object, client.PropagationPolicy("Background")))
}

func (g gpuTeam) awaitRunning(app string, want int) {
	g.Helper()
	harness.Eventually(g, fmt.Sprintf("%d running pods of %s", want, app), func() error {
		pods := &corev1.PodList{}
		err := g.tenant.List(g.Context(), pods, client.MatchingLabels{"app": app}, client.MatchingFields{"status.phase": "Running"})
		if running := slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil }); len(running) != want {
			return errors.Join(fmt.Errorf("%d run", len(running)), err)
		}
		return err
	})
}

// awaitOutput runs a command with a team's rights until it prints a match.
func (g gpuTeam) awaitOutput(pattern string, args ...string) {
	g.Helper()
	harness.Eventually(g, fmt.Sprint("skerry ", args, " to print ", pattern), func() error {
		if out := g.rig.skerry("", args...); !regexp.MustCompile(pattern).MatchString(out) {
			return errors.New(out)
		}
		return nil
	})
}
