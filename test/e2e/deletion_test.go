package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/host/cloudprovider"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const apiIsAPod = "only the stand-in's API servers can be stopped and frozen"

// makeForTenant creates what the CSI driver and the cloud provider would.
func makeForTenant(t *testing.T, ns *harness.NS, cluster string) {
	t.Helper()
	ns.Apply(fmt.Sprintf(`
{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: %[1]s-data, labels: {skerry.dev/made-for: %[2]s}},
  spec: {source: {blank: {}}, storage: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s-lb, labels: {skerry.dev/made-for: %[2]s}}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`,
		cluster, controlPlaneBehind(t, ns, cluster).Name))
}

func TestBrokenClustersAreDeletedThoughTheProviderIsKilled(t *testing.T) {
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	box.NeedStandIn(control.Kamaji, apiIsAPod)
	box.NeedMinors("v1.33", "v1.34")
	ns.Annotate(kubevirt.AnnotationHold+".stuck", "true")
	dead := ns.Cluster("dead", "version: v1.33\n"+singleNode)
	nodeless := ns.Cluster("nodeless", "{volumeRetention: Retain, nodeGroups: {stuck: {minReplicas: 1, maxReplicas: 1}}}")
	ns.WaitReady(dead)
	ns.Tenant("nodeless")
	makeForTenant(t, ns, "dead")
	makeForTenant(t, ns, "nodeless")

	// Its API hangs in the middle of an upgrade.
	ns.Patch(dead, "spec: {version: v1.34}")
	awaitWords(t, ns, dead, "rolling out")
	box.Freeze(ns.Tenants(controlPlaneBehind(t, ns, "dead").Name))
	// Paused, Kamaji cannot issue the Secret anew.
	secretless := &kamaji.TenantControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: controlPlaneBehind(t, ns, "nodeless").Name}}
	ns.Patch(secretless, `metadata: {annotations: {kamaji.clastix.io/paused: "true"}}`)
	ns.Delete(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: kamaji.AdminSecret(secretless.Name)}})
	halfMade := ns.Cluster("half-made", singleNode)
	controlPlaneBehind(t, ns, "half-made")

	for i, cluster := range []*unstructured.Unstructured{dead, nodeless, halfMade} {
		ns.Delete(cluster, client.PropagationPolicy([]metav1.DeletionPropagation{metav1.DeletePropagationForeground, metav1.DeletePropagationBackground}[i%2]))
	}
	box.Kill(harness.Provider)
	harness.Eventually(t, "deletion to reach Kamaji", func() error {
		if ns.Get(secretless.Name, secretless); secretless.DeletionTimestamp == nil {
			return errors.New("its TenantControlPlane has not been deleted")
		}
		return nil
	})
	ns.Patch(secretless, `metadata: {annotations: {kamaji.clastix.io/paused: null}}`)

	harness.Eventually(t, "nothing but the retained volume", func() error {
		if left := ns.Contents(); !slices.Equal(left, []string{"DataVolume/nodeless-data", "PersistentVolumeClaim/nodeless-data"}) {
			return fmt.Errorf("the namespace holds %v", left)
		}
		return nil
	})
	var roles rbacv1.ClusterRoleList
	if err := harness.Host().List(t.Context(), &roles, client.MatchingLabels{cloudprovider.LabelNamespace: ns.Name}); err != nil || len(roles.Items) > 0 {
		t.Errorf("%d ClusterRoles are left: %v", len(roles.Items), err)
	}
	harness.Eventually(t, "the retained volume to be reported", func() error {
		var events corev1.EventList
		if ns.List(&events, client.MatchingFields{"reason": "RetainedVolumes"}); len(events.Items) == 0 {
			return errors.New("there is no event")
		}
		return nil
	})
}

func TestTheLongestNamesWorkThoughTheyStartWithADigit(t *testing.T) {
	parallel(t)
	long := func(start string) string { return start + strings.Repeat("x", 63-len(start)) }
	ns := harness.NamespaceNamed(t, long(fmt.Sprintf("0e2e-%d-", rand.Uint32())))
	kc := ns.Cluster(long("1"), "nodeGroups: {"+long("2")+": {minReplicas: 1, maxReplicas: 1}}")
	ns.WaitReady(kc)
	ns.Tenant(kc.GetName()).WaitNodes(t, 1)
	ns.Delete(ns.Object())
	ns.WaitGone(ns.Object())
}

func TestDeletingAControlPlaneSparesItsNeighboursOnTheDataStore(t *testing.T) {
	parallel(t)
	// Joined with a dash or an underscore, some of these names are equal and others are prefixes.
	one := harness.Namespace(t)
	other := harness.NamespaceNamed(t, one.Name+"-a")
	type neighbour struct {
		ns   *harness.NS
		name string
	}
	all := []neighbour{{one, "a"}, {one, "a-b"}, {other, "b"}}
	site := harness.Sandbox(t)
	apply := func(n neighbour) *unstructured.Unstructured {
		return n.ns.Apply(fmt.Sprintf(`
apiVersion: infra.m.skerry.dev/v1alpha1
kind: ControlPlane
metadata: {name: %[1]s, annotations: {crossplane.io/external-name: %[1]s}}
spec:
  forProvider:
    version: %[2]s
    network: {podCIDR: 10.243.0.0/16, serviceCIDR: 10.95.0.0/16}
    kubeconfigSecrets: [{name: %[1]s-kubeconfig, key: kubeconfig}]`, n.name, site.Versions[0]))
	}

	var objects []*unstructured.Unstructured
	for _, n := range all {
		objects = append(objects, apply(n))
	}
	for _, n := range all {
		if err := n.ns.Tenant(n.name).Create(t.Context(), marker()); err != nil {
			t.Fatalf("%s/%s does not start empty: %v", n.ns.Name, n.name, err)
		}
	}
	for i, gone := range all {
		gone.ns.Delete(objects[i])
		gone.ns.WaitGone(objects[i])
		for _, n := range all[i+1:] {
			if err := n.ns.Tenant(n.name).Get(t.Context(), client.ObjectKeyFromObject(marker()), marker()); err != nil {
				t.Errorf("%s/%s lost data with %s/%s: %v", n.ns.Name, n.name, gone.ns.Name, gone.name, err)
			}
		}
	}
	apply(all[0])
	if err := one.Tenant("a").Create(t.Context(), marker()); err != nil {
		t.Errorf("a control plane that is made again does not start empty: %v", err)
	}
}
