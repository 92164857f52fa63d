package e2e

import (
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// sizeEdits leave an idle node, which only its group's scaleDownAfter keeps.
func (r *fieldRig) sizeEdits() []fieldEdit {
	return []fieldEdit{
		{field: "nodeGroups.idle.minReplicas", value: "2", effect: r.nodeCount("idle", 2), then: r.set("nodeGroups: {idle: {minReplicas: 0}}")},
		{field: "nodeGroups.idle.maxReplicas", value: "1", effect: r.nodeCount("idle", 1)},
	}
}

// labelEdits replace no node.
func (r *fieldRig) labelEdits() []fieldEdit {
	const work = "nodeGroups.work."
	const taint = `{.spec.taints[?(@.key=="front")]}`
	var stopWatching func()
	return []fieldEdit{
		{
			field: work + "labels", value: "{tier: front}", effect: r.nodes("{.metadata.labels.tier}", "front"),
			given: func() { stopWatching = r.atMostVMs("work", 1) },
		},
		{field: work + "roles", value: "[edge]", effect: r.nodes("{.metadata.labels}", "node-role.kubernetes.io/edge")},
		{field: work + "taints[].key", value: "[{key: front, effect: PreferNoSchedule}]", effect: r.nodes(taint, "front")},
		{field: work + "taints[].value", value: "[{key: front, value: web, effect: PreferNoSchedule}]", effect: r.nodes(taint, "web")},
		{
			field: work + "taints[].effect", value: "[{key: front, value: web, effect: NoExecute}]", effect: r.nodes(taint, "NoExecute"),
			then: func() { stopWatching() },
		},
	}
}

func (r *fieldRig) machineEdits() []fieldEdit {
	const work = "nodeGroups.work."
	return []fieldEdit{
		{field: work + "instanceType", value: "u1.large", effect: r.instances("{.spec.domain.memory.guest}", "8Gi")},
		{field: work + "resources.cpu", value: "3", effect: r.nodes("{.status.capacity.cpu}", "3")},
		{field: work + "resources.memory", value: "6Gi", effect: r.instances("{.spec.domain.memory.guest}", "6Gi")},
		{field: work + "ephemeralStorage", value: "30Gi", effect: r.instances("{.spec.volumes[*].emptyDisk.capacity}", "30Gi")},
		{field: work + "gpus[].name", value: "[{name: nvidia.com/AD102GL_L40S}]", effect: r.nodes(`{.status.allocatable.nvidia\.com/gpu}`, "1")},
		{field: work + "cloudInit", value: `"runcmd: [touch /etc/lantern]"`, effect: r.bootedWith("touch /etc/lantern")},
		{
			field: work + "hostSelector", value: "{kubernetes.io/hostname: " + r.Name + "-own}", effect: r.instances("{.status.nodeName}", r.Name+"-own"),
			given: func() { r.addHost("own", 2) },
		},
	}
}

func (r *fieldRig) bootedWith(words string) check {
	return func() (err error) {
		for _, node := range r.tenant.WaitNodes(r.t, 1, inGroup("work")) {
			secret := &corev1.Secret{}
			r.Get(node.Name, secret)
			err = errors.Join(err, holds("the user data", string(secret.Data[kubevirt.KeyUserData]), words))
		}
		return err
	}
}

// rolloutEdits widen a rollout that a disruption budget holds still.
func (r *fieldRig) rolloutEdits() []fieldEdit {
	const rollout = "nodeGroups.stuck.rollout."
	draining := func(nodes, of int) check {
		return all(r.nodeCount("stuck", of), r.nodeCount("stuck", nodes, client.MatchingFields{"spec.unschedulable": "true"}))
	}
	stall := func() {
		r.set("nodeGroups: {stuck: {minReplicas: 3, maxReplicas: 3, taints: [{key: stuck, effect: NoSchedule}]}}")()
		r.pinPods(r.vmNames("stuck"))
		r.edit("stuck", "{ephemeralStorage: 30Gi}")
		r.waitStage("stuck", "Rollout", "PodDisruptionBudget")
		harness.Eventually(r.t, "one node to drain", draining(1, 4))
	}
	return []fieldEdit{
		{field: rollout + "maxSurge", value: "2", given: stall, later: draining(2, 5)},
		{field: rollout + "maxUnavailable", value: "1", later: draining(3, 5)},
		{field: rollout + "drainTimeout", value: "0s", effect: draining(0, 3), then: func() { r.edit("stuck", "null") }},
	}
}

// pinPods puts a pod on each node, under a budget that lets none go.
func (r *workerRig) pinPods(nodes []string) {
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "pinned", Labels: map[string]string{"app": "pinned"}}
	r.must(r.tenant.Create(r.t.Context(), &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels}, MinAvailable: new(intstr.FromInt32(99)),
	}}))
	for _, meta.Name = range nodes {
		pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: meta.Name, Containers: []corev1.Container{{Name: "main", Image: harness.Busybox}}}}
		r.must(r.tenant.Create(r.t.Context(), pod))
		harness.Eventually(r.t, "the pod to run", func() error {
			return errors.Join(r.tenant.Get(r.t.Context(), client.ObjectKeyFromObject(pod), pod), holds("its phase", string(pod.Status.Phase), "Running"))
		})
	}
}

func (r *fieldRig) maintenanceEdits() []fieldEdit {
	// The window is half a day away, whenever the test runs.
	hour := (time.Now().UTC().Hour() + 12) % 24
	window := func(minute int, more string) string {
		return fmt.Sprintf(`[{cron: "%d %d * * *", %s}]`, minute, hour, more)
	}
	opensAt := func(hour, minute int) check { return r.obstacle(fmt.Sprintf("T%02d:%02d:00Z", hour%24, minute)) }
	offer := func(memory string) {
		r.box.PatchCatalog(fmt.Sprintf("spec: {instanceTypes: {%s: {cpu: 1, memory: %s}}}", r.Name, memory))
	}
	return []fieldEdit{
		{field: "maintenance.windows[].cron", value: window(20, "duration: 1h"), later: opensAt(hour, 20), given: func() {
			offer("5Gi")
			r.Patch(r.cluster, fmt.Sprintf("spec: {maintenance: {windows: %s}, nodeGroups: {work: {instanceType: %s, resources: {memory: null}}}}", window(10, "duration: 1h"), r.Name))
			harness.Eventually(r.t, "the edit to wait for the window", opensAt(hour, 10))
		}},
		{field: "maintenance.windows[].timeZone", value: window(20, "duration: 1h, timeZone: America/Bogota"), later: opensAt(hour+5, 20)},
		{field: "maintenance.windows[].duration", value: window(20, "duration: 23h, timeZone: America/Bogota"), effect: r.instances("{.spec.domain.memory.guest}", "5Gi")},
		{field: "maintenance.refresh", value: "now", effect: r.instances("{.spec.domain.memory.guest}", "7Gi"), given: func() {
			r.set("maintenance: {windows: null}")()
			offer("7Gi")
			harness.Eventually(r.t, "the Catalog's change to wait", func() error {
				return holds("what is pending", fmt.Sprint(r.Status(r.cluster).Pending), "the Catalog offers")
			})
		}},
	}
}
