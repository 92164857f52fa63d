package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// Crossplane's RBAC manager would grant this for the real provider's package.
const ovhAccess = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: e2e-provider-ovh, labels: {rbac.crossplane.io/aggregate-to-crossplane: "true"}}
rules: [{apiGroups: [kube.ovh.m.edixos.io, network.ovh.m.edixos.io], resources: ["*"], verbs: ["*"]}]`

// The test plays provider-ovh, and a Skerry cluster plays the one that OVHcloud makes.
func TestAClusterOnOVHcloudFollowsItsProvidersStatus(t *testing.T) {
	crds, _ := filepath.Glob(filepath.Join(os.Getenv("SKERRY_UPSTREAM"), "crds", "*.ovh.m.edixos.io_*.yaml"))
	if len(crds) == 0 {
		t.Skip("SKERRY_UPSTREAM names no folder with provider-ovh's CRDs")
	}
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	ns.Cluster("target", "{nodeGroups: {one: {minReplicas: 1}}}")
	for _, file := range crds {
		// Crossplane goes on watching these kinds, so they outlive the test.
		crd := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(contentOf(t, file)), &crd.Object); err != nil {
			t.Fatal(err)
		}
		if err := harness.Host().Create(t.Context(), crd); client.IgnoreAlreadyExists(err) != nil {
			t.Fatal(err)
		}
	}
	ns.Apply(ovhAccess)
	box.PatchCatalog(contentOf(t, harness.Source("examples", "ovh", "catalog.yaml")))
	paris := ns.Apply(contentOf(t, harness.Source("examples", "ovh", "cluster.yaml")))
	ns.Patch(paris, `spec: {addons: null,
  applications: {hello: {manifests: "{apiVersion: v1, kind: ConfigMap, metadata: {name: hello}}"}}}`)

	for _, step := range []struct{ kind, waitsFor, observed string }{
		{"network.PrivateNetwork", "", "{id: pn-1}"},
		{"network.Subnet", "", "{id: subnet-1}"},
		{"kube.NodePool", "", "{desiredNodes: 2, availableNodes: 2, upToDateNodes: 2}"},
		{"kube.Cluster", "control plane", "{version: '1.34', url: paris.example.net}"},
	} {
		resource := composedByOVH(t, ns, step.kind)
		if step.waitsFor != "" {
			harness.Eventually(t, "the status to name the "+step.waitsFor, func() error {
				if status := ns.Status(paris); !strings.Contains(status.Message, step.waitsFor) {
					return fmt.Errorf("it is %s: %s", status.Phase, status.Message)
				}
				return nil
			})
			publishOVHKubeconfig(ns, resource)
		}
		patch, _ := yaml.YAMLToJSON([]byte(`status: {atProvider: ` + step.observed + `,
  conditions: [{type: Ready, status: "True", reason: Available, lastTransitionTime: "2026-01-01T00:00:00Z"}]}`))
		if err := harness.Host().Status().Patch(t.Context(), resource, client.RawPatch(types.MergePatchType, patch)); err != nil {
			t.Fatal(err)
		}
	}

	ns.WaitReady(paris)
	if s := ns.Status(paris); s.Backend != v1alpha1.BackendOVH || s.Nodes != "2/2" || s.Endpoint != "https://paris.example.net" {
		t.Errorf("status: %+v", s)
	}
	if err := ns.Tenant("paris").Get(t.Context(), client.ObjectKey{Namespace: "hello", Name: "hello"}, &corev1.ConfigMap{}); err != nil {
		t.Errorf("the application is not in the cluster of the published kubeconfig: %v", err)
	}

	t.Log("The team reads that kubeconfig, and no other Secret of the cluster.")
	letIn(t, ns, "parisian")
	read := func(secret string) error {
		return harness.Host().As(t, "parisian").Get(t.Context(), client.ObjectKey{Namespace: ns.Name, Name: secret}, &corev1.Secret{})
	}
	harness.Eventually(t, "the team to get its kubeconfig", func() error { return read("paris-kubeconfig") })
	if err := forbidden(read(addonOf(t, ns, "hello").Parameters().KubeconfigSecretRef.Name)); err != nil {
		t.Errorf("the team's read of provider-ovh's Secret: %v", err)
	}
	ns.Delete(paris, client.PropagationPolicy("Foreground"))
	ns.WaitGone(paris)
}

// composedByOVH waits for the one resource of a kind, given as group.Kind.
func composedByOVH(t *testing.T, ns *harness.NS, groupKind string) *unstructured.Unstructured {
	group, kind, _ := strings.Cut(groupKind, ".")
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(group + ".ovh.m.edixos.io/v1alpha1")
	list.SetKind(kind + "List")
	harness.Eventually(t, "a "+groupKind, func() error {
		if err := harness.Host().List(t.Context(), list, client.InNamespace(ns.Name)); err != nil || len(list.Items) != 1 {
			return fmt.Errorf("there are %d: %w", len(list.Items), err)
		}
		return nil
	})
	return &list.Items[0]
}

func publishOVHKubeconfig(ns *harness.NS, cluster *unstructured.Unstructured) {
	ns.Tenant("target")
	var target corev1.Secret
	ns.Get(names.KubeconfigSecret("target"), &target)
	name, _, _ := unstructured.NestedString(cluster.Object, "spec", "writeConnectionSecretToRef", "name")
	ns.Apply(fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {%s: %q}", name, names.OVHConnectionKey, target.Data[names.KubeconfigKey]))
}

func contentOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}
