package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/cli"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const h100 = "nvidia.com/GH100_H100_PCIE"

// asHost gives a cluster the kinds of a host, and a node with H100s. No controller serves those kinds there.
func (r *workerRig) asHost() {
	var kinds extv1.CustomResourceDefinitionList
	r.must(harness.Host().List(r.t.Context(), &kinds))
	for _, crd := range kinds.Items {
		if strings.HasSuffix(crd.Spec.Group, "kubevirt.io") || crd.Spec.Group == kamaji.GroupVersion.Group {
			r.must(r.tenant.Create(r.t.Context(), &extv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: crd.Name}, Spec: crd.Spec}))
		}
	}
	harness.Eventually(r.t, "KubeVirt's kind", func() error {
		return r.tenant.Create(r.t.Context(), &virtv1.KubeVirt{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "kubevirt"}})
	})
	r.must(r.tenant.Create(r.t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "metal"}, Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{h100: resource.MustParse("8")}},
	}))
}

// It is not parallel, since other tests' commands would look at its second host.
func TestFleetPlacesAGPUClusterOnTheHostWithItsModelAndOutlastsThatHostsOutage(t *testing.T) {
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	second := newWorkerRig(t, harness.Namespace(t), "nodeGroups: {md0: {maxReplicas: 0}}")
	second.asHost()
	here, there := ns.Name+"-here", ns.Name+"-there"
	const config = "{apiVersion: infra.m.skerry.dev/v1alpha1, kind: ClusterProviderConfig, metadata: {name: %s, labels: {site: %s}}, spec: {credentials: %s}}"
	credentials := controlPlaneBehind(t, second.NS, "demo").Observation().CredentialsSecret
	configs := []client.Object{
		ns.Apply(fmt.Sprintf(config, here, ns.Name, "{source: InjectedIdentity}")),
		ns.Apply(fmt.Sprintf(config, there, ns.Name, fmt.Sprintf("{source: Secret, secretRef: {namespace: %s, name: %s, key: super-admin.conf}}", second.Name, credentials))),
	}
	awaitReachable := func(name string, want bool) {
		harness.Eventually(t, fmt.Sprint("reachable of ", name, " to be ", want), func() error {
			capacity := &infra.HostCapacity{}
			return errors.Join(harness.Host().Get(t.Context(), client.ObjectKey{Name: name}, capacity), holds("it", fmt.Sprint(capacity.Status.Reachable), fmt.Sprint(want)))
		})
	}
	awaitReachable(here, true)
	awaitReachable(there, true)

	placed := "placement: {hostSelector: {site: " + ns.Name + "}}\n"
	gpus := ns.Cluster("gpus", placed+"nodeGroups: {md0: {gpus: [{name: "+h100+"}]}}")
	r := newWorkerRig(t, ns, placed+singleNode)
	r.settle("md0", 1)
	harness.Eventually(t, "the control plane on the second host", func() error {
		return second.tenant.Get(t.Context(), client.ObjectKeyFromObject(controlPlaneBehind(t, ns, "gpus")), &kamaji.TenantControlPlane{})
	})
	var local kamaji.TenantControlPlaneList
	if ns.List(&local); len(local.Items) != 1 || ns.Status(gpus).HostName != there || ns.Status(r.cluster).HostName != here {
		t.Errorf("the first host has %d control planes, and the clusters are on %q and %q", len(local.Items), ns.Status(gpus).HostName, ns.Status(r.cluster).HostName)
	}

	t.Log("The commands cover both hosts.")
	if shown := asAdmin(t, "", "gpus"); !regexp.MustCompile(`(?s)Host ` + there + `:.*` + h100 + ` +8 `).MatchString(shown) {
		t.Errorf("skerry gpus shows:\n%s", shown)
	}
	r.must(holds("the catalog", r.skerry("", "catalog"), h100+" 8"))
	r.must(holds("the plan", asAdmin(t, clusterOfKind("skerry.dev", "KubernetesCluster", "more", strings.TrimSpace(placed)+", nodeGroups: {md0: {gpus: [{name: "+h100+"}]}}"), "plan", "-", "-n", ns.Name), "on host "+there))
	var findings bytes.Buffer
	cli.Main(t.Context(), []string{"doctor", "--kubeconfig", harness.HostKubeconfig()}, cli.Streams{Out: &findings, Err: &findings})
	r.must(holds("the findings", findings.String(), there+": Kamaji"))

	t.Log("While the second host hangs, a cluster on the first grows.")
	box.Freeze(second.Tenants())
	ns.Patch(gpus, "spec: {controlPlane: {replicas: 1}, nodeGroups: {md0: {maxReplicas: 2}}}")
	awaitReachable(there, false)
	r.edit("gpu", "{minReplicas: 1, maxReplicas: 1, gpus: [{name: nvidia.com/AD102GL_L40S}]}")
	r.settle("gpu", 1)
	r.must(holds("the node's console", asAdmin(t, "", "logs", "demo", "-n", ns.Name, "--node", r.vmNames("gpu")[0]), "node "))

	box.Start(second.Tenants())
	ns.Delete(gpus)
	ns.Delete(r.cluster)
	for _, config := range configs {
		ns.Delete(config)
		ns.WaitGone(config) // It stays while anything uses it.
	}
	if r.must(second.tenant.List(t.Context(), &local)); len(local.Items) > 0 {
		t.Error("the control plane on the second host has outlived its cluster")
	}
}
