package fleet

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/test/must"
)

const (
	// gpuTeam is the cluster whose pods each ask for a GPU.
	gpuTeam               = "trainers"
	gpuModel, gpuResource = "nvidia.com/AD102GL_L40S", "nvidia.com/gpu"
)

// addGPUTeam gives the host 64 GPUs, and makes an empty cluster that is guaranteed 8 of them.
func (r *rig) addGPUTeam(t testing.TB) {
	site := &catalogv1.Catalog{ObjectMeta: metav1.ObjectMeta{Name: catalogv1.Name}}
	must.Succeed(t, r.host.Create(t.Context(), site))
	must.Succeed(t, r.host.Patch(t.Context(), site,
		mergePatch(`{"spec": {"gpus": {%q: {"pciVendorSelector": "10DE:26B9", "guarantees": {%q: 8}}}}}`, gpuModel, gpuTeam)))

	room := corev1.ResourceList{gpuModel: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("1Ti")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "host"},
		Status:     corev1.NodeStatus{Capacity: room, Allocatable: room, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	must.Succeed(t, r.host.Create(t.Context(), node))
	// No controller runs that would lift a new node's taint.
	must.Succeed(t, r.host.Patch(t.Context(), node, mergePatch(`{"spec": {"taints": null}}`)))

	r.addCluster(t, gpuTeam, 0, 0)
	r.create(t, infra.NodePoolKind, gpuTeam, "gpu", fmt.Sprintf(`{controlPlane: main, version: v1.34.4, image: ubuntu,
  size: {cpu: 2, memory: 8Gi}, gpus: [{name: %s}], minReplicas: 0, maxReplicas: 100}`, gpuModel))
	r.awaitConverged(t, 0, client.InNamespace(gpuTeam))
}
