package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"
	kubevirtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/must"
)

// An NS is a test's namespace on the host. Its methods fail the test on an
// error, unless they return one.
type NS struct {
	Name string
	t    testing.TB
	api  *API
}

// Namespace makes a namespace that is deleted when the test ends. If the test
// failed, the state of what it holds is logged first.
func Namespace(t testing.TB) *NS {
	t.Helper()
	return NamespaceNamed(t, "e2e-"+rand.String(6))
}

// NamespaceNamed is Namespace for a test in which the name matters.
func NamespaceNamed(t testing.TB, name string) *NS {
	t.Helper()
	needHost(t)
	ns := &NS{Name: name, t: t, api: Host()}
	must.Succeed(t, Host().Create(t.Context(), ns.Object()))
	ns.deleteAfterTest(ns.Object())
	t.Cleanup(ns.reportFailure)
	return ns
}

// Object returns the Namespace itself, for Delete and WaitGone.
func (ns *NS) Object() *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: ns.Name}}
}

// As returns the namespace as another user sees it.
func (ns *NS) As(user string, groups ...string) *NS {
	return &NS{Name: ns.Name, t: ns.t, api: Host().As(ns.t, user, groups...)}
}

// AsGarbageCollector returns the namespace as the one user sees it who may delete a cluster's ControlPlane.
func (ns *NS) AsGarbageCollector() *NS {
	return ns.As("system:serviceaccount:kube-system:generic-garbage-collector", "system:masters")
}

// Annotate sets an annotation of the namespace. The stand-ins take settings so.
func (ns *NS) Annotate(key, value string) {
	ns.t.Helper()
	ns.Patch(ns.Object(), fmt.Sprintf("metadata: {annotations: {%q: %q}}", key, value))
}

// Cluster applies a KubernetesCluster with a spec in YAML.
func (ns *NS) Cluster(name, spec string) *unstructured.Unstructured {
	ns.t.Helper()
	specJSON, err := yaml.YAMLToJSON([]byte(spec))
	must.Succeed(ns.t, err)
	return ns.Apply(fmt.Sprintf(`{"apiVersion": "skerry.dev/v1alpha1", "kind": "KubernetesCluster", "metadata": {"name": %q}, "spec": %s}`, name, specJSON))
}

// Apply applies each document of a manifest, as `kubectl apply --server-side`
// would, and returns the last. Namespaced objects go to this namespace, whatever
// they say. Others are deleted when the test ends.
func (ns *NS) Apply(manifest string) *unstructured.Unstructured {
	ns.t.Helper()
	last, err := ns.apply(manifest)
	must.Succeed(ns.t, err)
	return last
}

// TryApply is Apply for a manifest that may be refused.
func (ns *NS) TryApply(manifest string) error {
	_, err := ns.apply(manifest)
	return err
}

func (ns *NS) apply(manifest string) (last *unstructured.Unstructured, err error) {
	for decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(manifest)); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(&object.Object); errors.Is(err, io.EOF) {
			return last, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot parse the manifest: %w", err)
		}
		if object.Object == nil {
			continue
		}
		namespaced, err := ns.api.IsObjectNamespaced(object)
		if err != nil {
			return nil, err
		}
		if namespaced {
			object.SetNamespace(ns.Name)
		}
		if err := ns.api.Apply(ns.t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("e2e"), client.ForceOwnership); err != nil {
			return nil, err
		}
		if last = object; !namespaced {
			ns.deleteAfterTest(object)
		}
	}
}

// Patch applies a merge patch, written in YAML, and refreshes the object.
func (ns *NS) Patch(object client.Object, patch string) {
	ns.t.Helper()
	must.Succeed(ns.t, ns.TryPatch(object, patch))
}

// TryPatch is Patch for a change that may be refused.
func (ns *NS) TryPatch(object client.Object, patch string) error {
	patchJSON, err := yaml.YAMLToJSON([]byte(patch))
	if err != nil {
		return err
	}
	return ns.api.Patch(ns.t.Context(), object, client.RawPatch(types.MergePatchType, patchJSON))
}

// Delete asks for an object's deletion, and does not wait.
func (ns *NS) Delete(object client.Object, options ...client.DeleteOption) {
	ns.t.Helper()
	must.Succeed(ns.t, ns.TryDelete(object, options...))
}

// TryDelete is Delete for a deletion that may be refused.
func (ns *NS) TryDelete(object client.Object, options ...client.DeleteOption) error {
	return ns.api.Delete(ns.t.Context(), object, options...)
}

// Get reads the object of that name.
func (ns *NS) Get(name string, into client.Object) {
	ns.t.Helper()
	must.Succeed(ns.t, ns.api.Get(ns.t.Context(), client.ObjectKey{Namespace: ns.Name, Name: name}, into))
}

// Refresh reads an object again.
func (ns *NS) Refresh(object client.Object) error {
	return ns.api.Get(ns.t.Context(), client.ObjectKeyFromObject(object), object)
}

// List reads the namespace's objects of one kind.
func (ns *NS) List(into client.ObjectList, options ...client.ListOption) {
	ns.t.Helper()
	must.Succeed(ns.t, ns.api.List(ns.t.Context(), into, append(options, client.InNamespace(ns.Name))...))
}

// VMs lists the namespace's VirtualMachines.
func (ns *NS) VMs(options ...client.ListOption) []kubevirtv1.VirtualMachine {
	ns.t.Helper()
	var vms kubevirtv1.VirtualMachineList
	ns.List(&vms, options...)
	return vms.Items
}

// Tenant waits for a cluster's published kubeconfig to work, and connects with it.
func (ns *NS) Tenant(cluster string) (tenant *API) {
	ns.t.Helper()
	Eventually(ns.t, "the API of "+cluster, func() error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: names.KubeconfigSecret(cluster)}}
		if err := ns.Refresh(secret); err != nil {
			return err
		}
		config, err := clientcmd.RESTConfigFromKubeConfig(secret.Data[names.KubeconfigKey])
		if err != nil {
			return err
		}
		if tenant, err = NewAPI(config); err != nil {
			return err
		}
		return tenant.List(ns.t.Context(), &corev1.NamespaceList{})
	})
	return tenant
}

func (ns *NS) deleteAfterTest(object client.Object) {
	ns.t.Cleanup(func() {
		if err := Host().Delete(context.Background(), object); client.IgnoreNotFound(err) != nil {
			ns.t.Logf("cannot delete %s: %v", object.GetName(), err)
		}
	})
}
