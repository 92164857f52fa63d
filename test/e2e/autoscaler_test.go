package e2e

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// scaling is a cluster whose size is under test.
type scaling struct {
	*testing.T
	ns      *harness.NS
	cluster *unstructured.Unstructured
	tenant  *harness.API
}

func startScaling(t *testing.T, ns *harness.NS, cluster *unstructured.Unstructured) scaling {
	ns.WaitReady(cluster)
	return scaling{t, ns, cluster, ns.Tenant(cluster.GetName())}
}

// manifestOr reads a manifest from $SKERRY_MANIFESTS, or else an example like it.
func manifestOr(t *testing.T, external, example string) string {
	path := harness.Source("examples", "clusters", example)
	if folder := os.Getenv("SKERRY_MANIFESTS"); folder != "" {
		path = filepath.Join(folder, "accepted", external)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (s scaling) submit(manifest string) *unstructured.Unstructured {
	s.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		s.Fatal(err)
	}
	object.SetNamespace("default")
	harness.Eventually(s, "the tenant to accept "+object.GetName(), func() error { return s.tenant.Create(s.Context(), object) })
	return object
}

func (s scaling) submitPod(name, limits, command, more string) *unstructured.Unstructured {
	return s.submit(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {restartPolicy: Never,
  containers: [{name: main, image: %q, command: [sh, -c, %q], resources: {limits: {%s}}}], %s}}`, name, harness.Busybox, command, limits, more))
}

// machines identifies a group's VMs.
func (s scaling) machines(group string) (uids []types.UID) {
	for _, vm := range s.ns.VMs(client.MatchingLabels{names.LabelNodeGroup: group}) {
		uids = append(uids, vm.UID)
	}
	slices.Sort(uids)
	return uids
}

func (s scaling) awaitMachines(group string, want int) (uids []types.UID) {
	s.Helper()
	harness.Eventually(s, fmt.Sprintf("%d VMs in group %s", want, group), func() error {
		if uids = s.machines(group); len(uids) != want {
			return fmt.Errorf("it has %d", len(uids))
		}
		return nil
	})
	return uids
}

func (s scaling) keepsMachines(d time.Duration, group string, want []types.UID) {
	s.Helper()
	harness.Consistently(s, d, "the same VMs in group "+group, func() error {
		if got := s.machines(group); !slices.Equal(got, want) {
			return fmt.Errorf("it has %v, and had %v", got, want)
		}
		return nil
	})
}

func (s scaling) awaitScheduled(pod client.Object, group string) {
	s.Helper()
	harness.Eventually(s, pod.GetName()+" to be scheduled in group "+group, func() error {
		current, node := &corev1.Pod{}, &corev1.Node{}
		if err := s.tenant.Get(s.Context(), client.ObjectKeyFromObject(pod), current); err != nil || current.Spec.NodeName == "" {
			return cmp.Or(err, fmt.Errorf("it has %v", current.Status.Conditions))
		}
		if err := s.tenant.Get(s.Context(), client.ObjectKey{Name: current.Spec.NodeName}, node); err != nil || node.Labels[names.LabelNodeGroup] != group {
			return cmp.Or(err, fmt.Errorf("it is on %s", node.Name))
		}
		return nil
	})
}

func (s scaling) awaitEvent(about, reason, words string) {
	s.Helper()
	harness.Eventually(s, "an event "+reason, func() error {
		events := &corev1.EventList{}
		err := s.tenant.List(s.Context(), events, client.MatchingFields{"reason": reason})
		if slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return strings.HasPrefix(e.InvolvedObject.Name, about) && strings.Contains(e.Message, words)
		}) {
			return nil
		}
		return cmp.Or(err, fmt.Errorf("there are only %v", events.Items))
	})
}

// awaitShare waits until `skerry gpus` shows what the namespace uses and waits for.
func (s scaling) awaitShare(used, queued int) {
	s.Helper()
	harness.Eventually(s, fmt.Sprintf("%d used and %d queued GPUs", used, queued), func() error {
		var out bytes.Buffer
		cli.Main(s.Context(), []string{"gpus", "--kubeconfig", harness.HostKubeconfig(), "-n", s.ns.Name}, cli.Streams{Out: &out, Err: &out})
		row := regexp.MustCompile(fmt.Sprintf(`%s +%d +%d `, s.ns.Name, used, queued))
		idle := used+queued == 0 && strings.Contains(out.String(), "FREE") && !strings.Contains(out.String(), s.ns.Name)
		if !idle && !row.MatchString(out.String()) {
			return errors.New(out.String())
		}
		return nil
	})
}

func TestAnEmptySpecIsReadyWithExactlyOneNode(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	s := startScaling(t, ns, ns.Apply(manifestOr(t, "empty-spec.yaml", "minimal.yaml")))
	s.tenant.WaitNodes(t, 1)
	only := s.awaitMachines("md0", 1)

	// The node holds the cluster's DNS, so it stays however short the idle time.
	ns.Patch(s.cluster, "spec: {nodeGroups: {md0: {scaleDownAfter: 1s}}}")
	s.awaitEvent("", "ScaleDownBlocked", "stays")
	s.keepsMachines(3*time.Second, "md0", only)
}

func TestAGPUPodTakesItsPoolFromZeroToOneAndBack(t *testing.T) {
	parallel(t)
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	ns.Annotate(kubevirt.AnnotationGPUDelay, "1h")
	s := startScaling(t, ns, ns.Apply(manifestOr(t, "hikube-gpu.yaml", "gpu.yaml")))
	groups, _, _ := unstructured.NestedMap(s.cluster.Object, "spec", "nodeGroups")
	group := "gpu"
	if groups[group] == nil {
		group = "l40s"
	}
	s.keepsMachines(time.Second, group, nil)

	job := s.submitPod("train", "nvidia.com/gpu: 1", "sleep 2", "")
	only := s.awaitMachines(group, 1)
	s.awaitShare(1, 0)

	// The node is Ready and empty for longer than the idle time before it has its GPU.
	s.tenant.WaitNodes(t, 1, client.MatchingLabels{names.LabelNodeGroup: group})
	ns.Patch(s.cluster, fmt.Sprintf("spec: {nodeGroups: {%s: {scaleDownAfter: 2s}}}", group))
	s.keepsMachines(8*time.Second, group, only)
	ns.Annotate(kubevirt.AnnotationGPUDelay, "0s")
	s.awaitScheduled(job, group)

	s.awaitMachines(group, 0)
	s.awaitShare(0, 0)
	s.keepsMachines(3*time.Second, group, nil)
	ns.WaitReady(s.cluster)

	response, err := (&http.Client{Transport: box.Transport()}).Get("http://" + control.ProviderMetrics + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	if !regexp.MustCompile(`skerry_gpu_seconds_total\{.*L40S",namespace="` + ns.Name + `".*\} [1-9]`).Match(metrics) {
		t.Error("no GPU-seconds were charged to the namespace")
	}
}

func TestPodsWakeTheGroupThatSuitsThem(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	host := kubevirt.Host{Name: ns.Name, Namespace: ns.Name, GPUs: map[string]int64{"10DE:20B0": 1, "10DE:2331": 1}}.Node()
	harness.Sandbox(t)
	if err := harness.Host().Create(t.Context(), host); err != nil {
		t.Fatal(err)
	}
	defer ns.Delete(host)
	s := startScaling(t, ns, ns.Cluster("pools", `
addons: {gpuOperator: {enabled: true}}
nodeGroups:
  system: {minReplicas: 1, maxReplicas: 1}
  small-disk: {instanceType: u1.xlarge, gpus: [{name: nvidia.com/GA100_A100_SXM4_40GB}], labels: {use: training}}
  large-disk:
    instanceType: u1.large
    gpus: [{name: nvidia.com/GH100_H100_PCIE}]
    ephemeralStorage: 200Gi
    labels: {use: training}
    taints: [{key: dedicated, effect: NoSchedule}]`))
	const picky = "nodeSelector: {use: training}, tolerations: [{key: dedicated, operator: Exists}]"

	s.submitPod("huge", "nvidia.com/gpu: 8", "sleep 3600", picky)
	s.awaitEvent("huge", "NoNodeGroupFits", "the pod asks for 8")
	s.awaitMachines("large-disk", 0)

	s.awaitScheduled(s.submitPod("scratch", "nvidia.com/gpu: 1, ephemeral-storage: 100Gi", "sleep 3600", picky), "large-disk")
	s.awaitMachines("large-disk", 1)
	s.awaitMachines("small-disk", 0)

	// The host's only H100 is taken. This pod would waste least there, and must go elsewhere.
	s.awaitScheduled(s.submitPod("next", "nvidia.com/gpu: 1, cpu: 500m", "sleep 3600", picky), "small-disk")
	s.awaitMachines("large-disk", 1)

	s.submitPod("last", "nvidia.com/gpu: 1", "sleep 3600", picky)
	s.awaitEvent("last", "WaitingForCapacity", "")
	s.awaitShare(1, 1)
}

// It restarts the provider, so it runs alone.
func TestNothingUndoesTheAutoscaler(t *testing.T) {
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	s := startScaling(t, ns, ns.Cluster("grown", `
nodeGroups:
  system: {minReplicas: 1, maxReplicas: 1}
  work: {scaleDownAfter: 2s}
  unused: {taints: [{key: unused, effect: NoSchedule}]}`))
	web := s.submit(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 7, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {%s: work},
    containers: [{name: main, image: %q, resources: {requests: {cpu: 600m}}}]}}}}`, names.LabelNodeGroup, harness.Busybox))
	s.tenant.WaitNodes(t, 8)
	seven := s.awaitMachines("work", 7)

	ns.Patch(s.cluster, "spec: {addons: {coredns: {valuesOverride: {replicaCount: 3}}}}")
	ns.WaitReady(s.cluster)
	box.Restart(harness.Provider)
	ns.Patch(s.cluster, "spec: {nodeGroups: {work: {maxReplicas: 9}}}")
	ns.WaitReady(s.cluster)
	s.keepsMachines(3*time.Second, "work", seven)
	s.keepsMachines(time.Second, "unused", nil)

	scaled := &appsv1.Deployment{}
	scaled.Namespace, scaled.Name = web.GetNamespace(), web.GetName()
	if err := s.tenant.Patch(t.Context(), scaled, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 2}}`))); err != nil {
		t.Fatal(err)
	}
	for _, uid := range s.awaitMachines("work", 2) {
		if !slices.Contains(seven, uid) {
			t.Error("a VM was replaced while the group shrank")
		}
	}
}
