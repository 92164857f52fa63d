package e2e

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const oneNode = "nodeGroups: {md0: {minReplicas: 1, maxReplicas: 1}}"

func clusterOfKind(apiGroup, kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}", apiGroup, kind, name, spec)
}

// The namespaced kind is what every other test uses.
func TestOneSpecGivesAClusterInEveryVariant(t *testing.T) {
	t.Parallel()
	ns, elsewhere := harness.Namespace(t), harness.Namespace(t)
	clusters := map[string]*unstructured.Unstructured{
		"claimed":  ns.Apply(clusterOfKind("skerry.dev", "KubernetesClusterClaim", "claimed", oneNode+", targetNamespace: "+elsewhere.Name)),
		ns.Name:    ns.Apply(clusterOfKind("skerry.dev", "XKubernetesCluster", ns.Name, oneNode+", targetNamespace: "+ns.Name)),
		"migrated": ns.Apply(clusterOfKind("apps.cozystack.io", "Kubernetes", "migrated", oneNode)),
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
