//go:build ml

package ml

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

var ray = programs.Environment{"ray-default=2.54.0", "python=3.11", "bash"}

func TestKubeRayMakesACluster(t *testing.T) {
	image{programs: map[string]string{"manager": harness.Sandbox(t).Tool(programs.KubeRay)}, user: "65532"}.publish(t, useRealChart(t, "kuberay-operator").image("image"))
	image{conda: ray, scripts: map[string]string{"bin/bash": "#!/bin/sh\nexec /opt/conda/bin/bash \"$@\"\n", "etc/profile": ""}}.publish(t, "sandbox.skerry.dev/ray:built")
	r := newRig(t)
	r.install("kubeRay: {enabled: true}")
	r.skerry("status", "mlcluster/research", "--watch")

	const group = `rayStartParams: {object-store-memory: "100000000"}, template: {spec: {containers: [{name: ray, image: "sandbox.skerry.dev/ray:built",
  env: [{name: RAY_USAGE_STATS_ENABLED, value: "0"}], resources: {limits: {cpu: 1, memory: 2Gi}}}]}}`
	cluster := r.create(`{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: small}, spec: {rayVersion: 2.54.0,
  headGroupSpec: {` + group + `}, workerGroupSpecs: [{groupName: work, replicas: 1, minReplicas: 1, maxReplicas: 1, ` + group + `}]}}`)
	harness.Eventually(t, "the head and its worker", func() error {
		err := r.tenant.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster)
		state, _, _ := unstructured.NestedString(cluster.Object, "status", "state")
		if workers, _, _ := unstructured.NestedInt64(cluster.Object, "status", "readyWorkerReplicas"); err == nil && (state != "ready" || workers != 1) {
			err = fmt.Errorf("its status is %v", cluster.Object["status"])
		}
		return err
	})
	r.step("The Ray cluster is ready.")
}
