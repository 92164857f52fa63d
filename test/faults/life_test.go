package faults

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

const oldMinor, newMinor = "v1.33", "v1.34"

// A life is one cluster after another, each in a new namespace.
type life struct {
	*testing.T
	dice *rand.Rand
	age  int

	ns *harness.NS
	// cluster is nil once its deletion has been asked for.
	cluster       *unstructured.Unstructured
	namespaceGoes bool
	minor         string
	nodes         int

	// The last audit saw these VMs and this control plane. So many of the VMs must survive.
	vms          sets.Set[types.UID]
	survivors    int
	controlPlane types.UID
}

func (l *life) step() string {
	l.age++
	return []func() string{l.remove, l.create, l.scale, l.upgrade}[l.age%4]()
}

func (l *life) create() string {
	*l = life{T: l.T, dice: l.dice, age: l.age, ns: harness.Namespace(l.T), minor: oldMinor, nodes: 2}
	l.cluster = l.ns.Cluster("faults", "{version: "+oldMinor+", nodeGroups: {work: {minReplicas: 2, maxReplicas: 2}}}")
	return "create"
}

func (l *life) scale() string {
	l.nodes = []int{1, 3, 4}[l.dice.IntN(3)]
	l.survivors = min(l.survivors, l.nodes)
	l.ns.Patch(l.cluster, fmt.Sprintf("spec: {nodeGroups: {work: {minReplicas: %d, maxReplicas: %[1]d}}}", l.nodes))
	return fmt.Sprint("scale to ", l.nodes)
}

func (l *life) upgrade() string {
	l.minor, l.survivors = newMinor, 0
	l.ns.Patch(l.cluster, "spec: {version: "+newMinor+"}")
	return "upgrade"
}

func (l *life) remove() string {
	cluster := l.cluster
	l.cluster = nil
	policy := []metav1.DeletionPropagation{"", metav1.DeletePropagationForeground, metav1.DeletePropagationBackground}[l.age/4%3]
	if l.namespaceGoes = policy == ""; l.namespaceGoes {
		l.ns.Delete(l.ns.Object())
		return "delete the namespace"
	}
	l.ns.Delete(cluster, client.PropagationPolicy(policy))
	return "delete in the " + strings.ToLower(string(policy))
}

// audit waits until exactly what the spec asks for exists, and fails if a
// machine or the control plane was lost on the way.
func (l *life) audit() {
	l.Helper()
	switch {
	case l.namespaceGoes:
		l.ns.WaitGone(l.ns.Object())
		return
	case l.cluster == nil:
		l.ns.WaitEmpty()
		return
	}
	l.ns.WaitReady(l.cluster)
	tenant := l.ns.Tenant(l.cluster.GetName())
	harness.Eventually(l, "one VM, Secret and Node for each machine, and no token", func() error { return l.census(tenant) })

	vms, controlPlanes := sets.New[types.UID](), &kamaji.TenantControlPlaneList{}
	for _, vm := range l.ns.VMs() {
		vms.Insert(vm.UID)
	}
	if kept := vms.Intersection(l.vms).Len(); kept < l.survivors {
		l.Errorf("%s kept %d of its healthy machines, want %d", l.ns.Name, kept, l.survivors)
	}
	l.ns.List(controlPlanes)
	if len(controlPlanes.Items) != 1 || l.controlPlane != "" && controlPlanes.Items[0].UID != l.controlPlane {
		l.Fatalf("%s has %d control planes, or a new one", l.ns.Name, len(controlPlanes.Items))
	}
	l.vms, l.survivors, l.controlPlane = vms, l.nodes, controlPlanes.Items[0].UID
}

func (l *life) census(tenant *harness.API) error {
	secrets, nodes, tokens := &corev1.SecretList{}, &corev1.NodeList{}, &corev1.SecretList{}
	if err := errors.Join(
		harness.Host().List(l.Context(), secrets, client.InNamespace(l.ns.Name), client.HasLabels{names.LabelNodePool}),
		tenant.List(l.Context(), nodes),
		tenant.List(l.Context(), tokens, client.MatchingFields{"type": string(corev1.SecretTypeBootstrapToken)}),
	); err != nil {
		return err
	}
	var vmNames, secretNames, nodeNames []string
	for _, vm := range l.ns.VMs() {
		vmNames = append(vmNames, vm.Name)
	}
	for _, secret := range secrets.Items {
		secretNames = append(secretNames, secret.Name)
	}
	for _, node := range nodes.Items {
		if version := node.Status.NodeInfo.KubeletVersion; !strings.HasPrefix(version, l.minor) {
			return fmt.Errorf("node %s runs %s", node.Name, version)
		}
		nodeNames = append(nodeNames, node.Name)
	}
	if len(vmNames) != l.nodes || !slices.Equal(vmNames, secretNames) || !slices.Equal(vmNames, nodeNames) || len(tokens.Items) > 0 {
		return fmt.Errorf("for %d machines there are the VMs %v, the Secrets %v, the Nodes %v and %d tokens", l.nodes, vmNames, secretNames, nodeNames, len(tokens.Items))
	}
	return nil
}
