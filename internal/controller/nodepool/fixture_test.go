package nodepool_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// A fixture is a namespace with a ControlPlane whose tenant answers.
type fixture struct {
	*testing.T
	scope        scope.Scope
	namespace    string
	controlPlane scope.ControlPlane
}

func newFixture(t *testing.T, s scope.Scope, namespace string) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t, scope: s, namespace: namespace, controlPlane: s.ControlPlanes.New()}
	f.must(hostAPI.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	f.must(hostAPI.Create(t.Context(), &corev1.Secret{ObjectMeta: f.meta("admin"), Data: map[string][]byte{tenant.CredentialsKey: tenantServer.Kubeconfig}}))
	f.create(f.controlPlane, "ControlPlane", namespace, `{version: v1.34.4, network: {podCIDR: 10.1.0.0/16, serviceCIDR: 10.2.0.0/16}}`)

	server, err := url.Parse(tenantServer.Config.Host)
	f.must(err)
	pins, err := cloudinit.Pins(tenantServer.Config.CAData)
	f.must(err)
	f.observe(fmt.Sprintf(`{version: v1.34.4, nodeVersion: v1.34.4, internalEndpoint: %q, caCertHash: %q, credentialsSecret: admin, serving: true}`, server.Host, pins[0]))
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

func (f *fixture) create(into client.Object, kind, name, forProvider string) {
	f.Helper()
	placement := ""
	if f.scope.ClusterScoped {
		placement = "targetNamespace: " + f.namespace + ", "
	}
	object := &unstructured.Unstructured{}
	f.must(yaml.Unmarshal(fmt.Appendf(nil, `{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %s, labels: {test: %[4]s}}, spec: {%sforProvider: %s}}`,
		f.scope.NodePools.GVK.GroupVersion(), kind, name, f.namespace, placement, forProvider), object))
	f.must(hostAPI.Create(f.Context(), object))
	f.must(hostAPI.Get(f.Context(), client.ObjectKeyFromObject(object), into))
}

// pool makes a NodePool that finds its ControlPlane by selector.
func (f *fixture) pool(name, fields string) scope.NodePool {
	f.Helper()
	pool := f.scope.NodePools.New()
	f.create(pool, "NodePool", f.namespace+"-"+name, fmt.Sprintf(
		`{controlPlaneSelector: {matchLabels: {test: %s}}, version: v1.34.4, image: ubuntu, size: {cpu: 1, memory: 4Gi}, %s}`, f.namespace, fields))
	return pool
}

func (f *fixture) patchOf(text string) client.Patch {
	f.Helper()
	patch, err := yaml.YAMLToJSON([]byte(text))
	f.must(err)
	return client.RawPatch(types.MergePatchType, patch)
}

func (f *fixture) edit(pool scope.NodePool, fields string) {
	f.Helper()
	f.must(hostAPI.Patch(f.Context(), pool, f.patchOf("spec: {forProvider: {"+fields+"}}")))
}

// observe changes the ControlPlane's status.
func (f *fixture) observe(atProvider string) {
	f.Helper()
	f.must(hostAPI.Status().Patch(f.Context(), f.controlPlane, f.patchOf("status: {atProvider: "+atProvider+"}")))
}

func (f *fixture) eventually(check func() error) {
	f.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := check(); err == nil {
			return
		} else if time.Now().After(deadline) {
			f.Fatal(err)
		}
	}
}

// waitFor waits until the pool's current generation has this reason and these words.
func (f *fixture) waitFor(pool scope.NodePool, reason xpv2.ConditionReason, words string) {
	f.Helper()
	f.eventually(func() error {
		fresh, err := f.scope.NodePools.Get(f.Context(), hostAPI, client.ObjectKeyFromObject(pool))
		f.must(err)
		*pool.Observation() = *fresh.Observation()
		pool.SetAnnotations(fresh.GetAnnotations())
		if c := fresh.GetCondition(xpv2.TypeReady); c.Reason != reason || !strings.Contains(c.Message, words) || c.ObservedGeneration != fresh.GetGeneration() {
			return fmt.Errorf("want %s with %q, have %+v and %+v", reason, words, c, fresh.GetCondition(xpv2.TypeSynced))
		}
		return nil
	})
}

func (f *fixture) waitGone(api client.Client, object client.Object) {
	f.Helper()
	f.eventually(func() error {
		if err := api.Get(f.Context(), client.ObjectKeyFromObject(object), object); !apierrors.IsNotFound(err) {
			return fmt.Errorf("%T %s is still there (%w)", object, object.GetName(), err)
		}
		return nil
	})
}

func (f *fixture) fleet(pool scope.NodePool) kubevirt.Fleet {
	f.Helper()
	fleet, err := kubevirt.ReadFleet(f.Context(), hostAPI, f.namespace, names.OnHost(pool))
	f.must(err)
	return fleet
}

// waitVMs waits for exactly that many VMs, each with its Secret.
func (f *fixture) waitVMs(pool scope.NodePool, want int) (vms []virtv1.VirtualMachine) {
	f.Helper()
	f.eventually(func() error {
		fleet := f.fleet(pool)
		if vms = fleet.VMs; len(vms) != want || len(fleet.Secrets) != want {
			return fmt.Errorf("%d VMs and the Secrets %v, want %d", len(vms), fleet.Secrets, want)
		}
		return nil
	})
	return vms
}

// register adds a Ready Node in a VM's name.
func (f *fixture) register(name string) *corev1.Node {
	f.Helper()
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.NodeSpec{ProviderID: cloudinit.ProviderID(name)},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	f.must(tenantAPI.Create(f.Context(), node))
	return node
}

// boot gives a VM a running instance.
func (f *fixture) boot(vm *virtv1.VirtualMachine) *virtv1.VirtualMachineInstance {
	f.Helper()
	vmi := &virtv1.VirtualMachineInstance{ObjectMeta: f.meta(vm.Name), Spec: vm.Spec.Template.Spec}
	vmi.Labels, vmi.Status.Phase = vm.Spec.Template.ObjectMeta.Labels, virtv1.Running
	f.must(hostAPI.Create(f.Context(), vmi))
	return vmi
}

// halt waits for the controller to delete a VM, and then ends its instance.
func (f *fixture) halt(vm *virtv1.VirtualMachine) {
	f.Helper()
	f.waitGone(hostAPI, vm.DeepCopy())
	f.must(hostAPI.Delete(f.Context(), &virtv1.VirtualMachineInstance{ObjectMeta: f.meta(vm.Name)}))
}

// running returns a Ready pool of one node.
func (f *fixture) running(fields string) (scope.NodePool, *virtv1.VirtualMachine, *corev1.Node) {
	f.Helper()
	pool := f.pool("md0", "minReplicas: 1, "+fields)
	vm := &f.waitVMs(pool, 1)[0]
	f.boot(vm)
	node := f.register(vm.Name)
	f.waitFor(pool, xpv2.ReasonAvailable, "")
	return pool, vm, node
}
