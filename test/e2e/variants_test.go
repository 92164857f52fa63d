package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const oneNode = "nodeGroups: {md0: {minReplicas: 1, maxReplicas: 1}}"

const cozystackNode = `controlPlane: {scheduler: {resourcesPreset: t1.small}}, nodeHealthCheck: {nodeStartupTimeout: 20m},
  nodeGroups: {md0: {minReplicas: 1, maxReplicas: 1, diskSize: 45Gi, podCpuLimit: 2, podCpuRequest: 100m, kubelet: {kubeReservedCpu: 300m}}}`

func clusterOfKind(apiGroup, kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}", apiGroup, kind, name, spec)
}

// The namespaced kind is what every other test uses.
func TestOneSpecGivesAClusterInEveryVariant(t *testing.T) {
	parallel(t)
	ns, elsewhere := harness.Namespace(t), harness.Namespace(t)
	clusters := map[string]*unstructured.Unstructured{
		"claimed":  ns.Apply(clusterOfKind("skerry.dev", "KubernetesClusterClaim", "claimed", oneNode+", targetNamespace: "+elsewhere.Name)),
		ns.Name:    ns.Apply(clusterOfKind("skerry.dev", "XKubernetesCluster", ns.Name, oneNode+", targetNamespace: "+ns.Name)),
		"migrated": ns.Apply(clusterOfKind("apps.cozystack.io", "Kubernetes", "migrated", cozystackNode)),
	}
	for name, cluster := range clusters {
		ns.WaitReady(cluster)
		ns.Tenant(name).WaitNodes(t, 1)
	}
	if stray := elsewhere.Contents(); len(stray) > 0 {
		t.Errorf("a claim's targetNamespace got %v", stray)
	}
	var own, compatible corev1.Secret
	ns.Get("migrated-kubeconfig", &own)
	ns.Get("migrated-admin-kubeconfig", &compatible)
	if string(compatible.Data["super-admin.conf"]) != string(own.Data["kubeconfig"]) {
		t.Error("the Cozystack kind's two kubeconfigs differ")
	}
	ns.Get("kubernetes-migrated-admin-kubeconfig", &compatible)
	for _, key := range []string{"admin.conf", "super-admin.conf"} {
		if string(compatible.Data[key]) != string(own.Data["kubeconfig"]) {
			t.Errorf("Cozystack's Secret lacks the kubeconfig under %s", key)
		}
	}
	var roles rbacv1.RoleList
	harness.Eventually(t, "the team's Role to name Cozystack's Secret", func() error {
		if err := harness.Host().List(t.Context(), &roles, client.InNamespace(ns.Name)); err != nil {
			return err
		}
		return holds("the Roles", fmt.Sprint(roles.Items), compatible.Name)
	})
	// The system has Cozystack's default of 50m, beside the kubelet's own.
	node := ns.Tenant("migrated").WaitNodes(t, 1)[0].Status
	if kept := node.Capacity.Cpu().MilliValue() - node.Allocatable.Cpu().MilliValue(); kept != 350 {
		t.Errorf("the node keeps %dm from its pods, want 350m", kept)
	}

	// A namesake of another variant gets its own objects, and not the Secret.
	namesake := ns.Cluster("migrated", "{nodeGroups: {}}")
	harness.Eventually(t, "the namesake to say that the Secret is taken", func() error {
		status := ns.Status(namesake)
		if said := status.Message + strings.Join(status.Warnings, ""); !strings.Contains(said, "migrated-kubeconfig") || status.KubeconfigSecret != "" {
			return fmt.Errorf("its status is %+v", status)
		}
		return nil
	})
	ns.Delete(namesake, foreground)
	ns.WaitGone(namesake)
	var after corev1.Secret
	ns.Get("migrated-kubeconfig", &after)
	if after.ResourceVersion != own.ResourceVersion {
		t.Error("the namesake touched the first cluster's Secret")
	}
	ns.Tenant("migrated").WaitNodes(t, 1)

	for _, cluster := range clusters {
		ns.Delete(cluster)
	}
	ns.WaitEmpty()
}
