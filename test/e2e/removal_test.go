package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// deletionIsRefused only rehearses the deletion, so a missing guard harms nothing.
func deletionIsRefused(t *testing.T, object client.Object, words string) {
	t.Helper()
	harness.Eventually(t, "a refusal to delete "+object.GetName(), func() error {
		if err := harness.Host().Delete(t.Context(), object, client.DryRunAll); err == nil || !strings.Contains(err.Error(), words) {
			return errors.Join(fmt.Errorf("want a refusal with %q", words), err)
		}
		return nil
	})
}

func listOfKind(t *testing.T, apiVersion, kind string, options ...client.ListOption) []unstructured.Unstructured {
	t.Helper()
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
	if err := harness.Host().List(t.Context(), list, options...); err != nil {
		t.Fatal(err)
	}
	return list.Items
}

func TestNothingThatAClusterNeedsIsDeletedByMistake(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	// Asleep, it is as protected as any and costs the host nothing.
	claim := ns.Apply(clusterOfKind("skerry.dev", "KubernetesClusterClaim", "kept", "deletionProtection: true, hibernation: {enabled: true}"))
	var controlPlanes infra.ControlPlaneList
	harness.Eventually(t, "its ControlPlane", func() error {
		if ns.List(&controlPlanes); len(controlPlanes.Items) == 0 {
			return errors.New("there is none")
		}
		return nil
	})

	for _, object := range []client.Object{claim, &controlPlanes.Items[0], ns.Object()} {
		deletionIsRefused(t, object, "deletionProtection")
	}
	for _, needed := range []struct{ apiVersion, kind, suffix string }{
		{"pkg.crossplane.io/v1", "Configuration", "configuration-skerry"},
		{"pkg.crossplane.io/v1", "Provider", "provider-skerry"},
		{"apiextensions.crossplane.io/v2", "CompositeResourceDefinition", "xkubernetesclusters.skerry.dev"},
	} {
		all := listOfKind(t, needed.apiVersion, needed.kind)
		i := slices.IndexFunc(all, func(o unstructured.Unstructured) bool { return strings.HasSuffix(o.GetName(), needed.suffix) })
		if i < 0 {
			t.Fatalf("the host has no %s %s", needed.kind, needed.suffix)
		}
		deletionIsRefused(t, &all[i], "delete or detach them first")
	}

	// With no pause, the deletion overtakes the change on its way to the parts.
	ns.Patch(claim, "spec: {deletionProtection: false}")
	ns.Delete(claim)
	ns.WaitEmpty()
	harness.Eventually(t, "the namespace to be free", func() error {
		return harness.Host().Delete(t.Context(), ns.Object(), client.DryRunAll)
	})
}

// These are the steps of "Detaching a cluster" in docs/install.md.
func TestADetachedClusterKeepsRunningAndCanBeTakenBack(t *testing.T) {
	parallel(t)
	ns := harness.Namespace(t)
	cluster := ns.Cluster("web", "{"+oneNode+"}")
	ns.WaitReady(cluster)
	vm := ns.VMs()[0].UID

	var parts []unstructured.Unstructured
	for _, kind := range []string{infra.ControlPlaneKind, infra.NodePoolKind, infra.GPUDeviceKind, infra.AddonKind} {
		parts = append(parts, listOfKind(t, infra.GroupVersion.String(), kind, client.InNamespace(ns.Name))...)
	}
	for i := range parts {
		ns.Patch(&parts[i], "spec: {managementPolicies: [Observe]}")
	}
	ns.Delete(cluster)
	for i := range parts {
		ns.WaitGone(&parts[i])
	}
	tenant := ns.Tenant("web")
	node := tenant.WaitNodes(t, 1)[0].UID

	ns.WaitReady(ns.Cluster("web", "{"+oneNode+"}"))
	if vms := ns.VMs(); len(vms) != 1 || vms[0].UID != vm || tenant.WaitNodes(t, 1)[0].UID != node {
		t.Errorf("its VM or its node was replaced: there are %d VMs", len(vms))
	}
}
