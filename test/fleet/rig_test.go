package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/pki"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/internal/host"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/apiserver"
	"github.com/skerry-dev/skerry/test/must"
)

// A rig is a host and its tenants. Each cluster has the name of its namespace.
type rig struct {
	hostServer, tenantServer *apiserver.Server
	// host and tenants are an admin's clients, and cache reads the host.
	host, tenants client.WithWatch
	cache         client.Reader

	ca      pki.Pair
	program string
	// proxies holds each tenant's *proxy by its namespace on the host.
	proxies sync.Map
}

func newRig(t testing.TB) *rig {
	t.Helper()
	r := startServers(t)
	r.startStandIns(t)
	return r
}

// startServers returns a rig in which no controller runs yet.
func startServers(t testing.TB) *rig {
	t.Helper()
	if testing.Short() {
		t.Skip("starts two API servers and the provider")
	}
	log.SetLogger(logr.Discard())
	r := &rig{
		program:    buildProvider(t),
		hostServer: apiserver.Start(t, apiserver.Host),
		// No controller runs that would lift a new node's taint or make service accounts.
		tenantServer: apiserver.Start(t, apiserver.Bare, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition"),
	}
	connect := func(s *apiserver.Server) client.WithWatch {
		s.Config.QPS = -1
		c, err := client.NewWithWatch(s.Config, client.Options{Scheme: host.NewScheme()})
		must.Succeed(t, err)
		return c
	}
	r.host, r.tenants = connect(r.hostServer), connect(r.tenantServer)
	var err error
	r.ca, err = pki.NewCA("fleet")
	must.Succeed(t, err)
	must.Succeed(t, r.host.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "crossplane-system"}}))
	r.serveEnvironmentConfigs(t)
	return r
}

// serveEnvironmentConfigs adds the one kind of Crossplane's that the provider writes.
func (r *rig) serveEnvironmentConfigs(t testing.TB) {
	crd := &unstructured.Unstructured{}
	must.Succeed(t, yaml.Unmarshal([]byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: environmentconfigs.apiextensions.crossplane.io},
  spec: {group: apiextensions.crossplane.io, scope: Cluster, names: {kind: EnvironmentConfig, plural: environmentconfigs},
    versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`), crd))
	must.Succeed(t, r.host.Create(t.Context(), crd))
}

func buildProvider(t testing.TB) string {
	source, err := programs.FindSource()
	must.Succeed(t, err)
	if os.Getenv("SKERRY_NO_BUILD") == "" {
		if out, err := exec.CommandContext(t.Context(), "make", "-C", source, "build").CombinedOutput(); err != nil {
			t.Fatalf("cannot build the provider: %v\n%s", err, out)
		}
	}
	return filepath.Join(source, "bin", "provider")
}

// await fails the test if the same error persists. One that changes, as a
// count does, is progress.
func await(t testing.TB, check func() error) {
	t.Helper()
	const timeout, longest = 100 * time.Second, 30 * time.Minute
	var last string
	for began, since := time.Now(), time.Now(); ; time.Sleep(200 * time.Millisecond) {
		err := check()
		switch {
		case err == nil:
			return
		case time.Since(since) > timeout || time.Since(began) > longest:
			t.Fatal(err)
		case err.Error() != last:
			last, since = err.Error(), time.Now()
		}
	}
}

const (
	controlPlaneSpec = `{version: v1.34.4, storageClass: replicated, host: %s.example.com,
  network: {podCIDR: 10.243.0.0/16, serviceCIDR: 10.95.0.0/16}, kubeconfigSecrets: [{name: kubeconfig, key: kubeconfig}]}`
	poolSpec = `{controlPlane: main, version: v1.34.4, image: ubuntu, size: {cpu: 2, memory: 8Gi}, minReplicas: %d, maxReplicas: 100}`
	// The tenants share their namespaces, so each has its releases in one of its own.
	addonSpec = `{controlPlane: main, releaseName: %[1]s, namespace: %[2]s,
  manifests: {inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {a: b}}"}}`
)

// addCluster creates the managed resources of a cluster with one pool.
func (r *rig) addCluster(t testing.TB, name string, nodes, addons int) {
	t.Helper()
	must.Succeed(t, r.host.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	r.proxies.Store(name, r.openProxy(t, r.tenantServer.Config, name))
	r.create(t, infra.ControlPlaneKind, name, "main", fmt.Sprintf(controlPlaneSpec, name))
	r.create(t, infra.NodePoolKind, name, name, fmt.Sprintf(poolSpec, nodes))
	for i := range addons {
		release := fmt.Sprint("addon", i)
		r.create(t, infra.AddonKind, name, release, fmt.Sprintf(addonSpec, release, name))
	}
}

func (r *rig) create(t testing.TB, kind, namespace, name, forProvider string) {
	t.Helper()
	object := &unstructured.Unstructured{}
	must.Succeed(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {forProvider: %s}}",
		infra.GroupVersion, kind, namespace, name, forProvider), object))
	must.Succeed(t, r.host.Create(t.Context(), object))
}

func (r *rig) proxy(cluster string) *proxy {
	d, _ := r.proxies.Load(cluster)
	return d.(*proxy)
}

func (r *rig) vms(t testing.TB, options ...client.ListOption) []virtv1.VirtualMachine {
	t.Helper()
	list := &virtv1.VirtualMachineList{}
	must.Succeed(t, r.cache.List(t.Context(), list, append(options, client.UnsafeDisableDeepCopy)...))
	return list.Items
}

// awaitConverged waits until there are so many VMs, and everything is Ready.
func (r *rig) awaitConverged(t testing.TB, vms int, options ...client.ListOption) {
	t.Helper()
	ctx, s := t.Context(), scope.Namespaced
	await(t, func() error {
		err := errors.Join(allReady(ctx, r.cache, s.ControlPlanes, options), allReady(ctx, r.cache, s.NodePools, options), allReady(ctx, r.cache, s.Addons, options))
		if have := len(r.vms(t, options...)); have != vms {
			err = errors.Join(err, fmt.Errorf("%d of %d VMs exist", have, vms))
		}
		return err
	})
}

func allReady[T resource.Managed](ctx context.Context, cache client.Reader, kind scope.Kind[T], options []client.ListOption) error {
	all, err := kind.List(ctx, cache, append(options, client.UnsafeDisableDeepCopy)...)
	unready, first := 0, ""
	for _, r := range all {
		if c := r.GetCondition(xpv2.TypeReady); c.Status != corev1.ConditionTrue || c.ObservedGeneration != r.GetGeneration() {
			unready++
			first = max(first, fmt.Sprintf("%s: %s; %s", client.ObjectKeyFromObject(r), c.Message, r.GetCondition(xpv2.TypeSynced).Message))
		}
	}
	if unready > 0 {
		return fmt.Errorf("%d %ss are not Ready, such as %s", unready, kind.GVK.Kind, first)
	}
	return err
}
