//go:build restore

package restore

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/process"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

const firstFileBytes = 16 << 20

// The writer prints the checksums of the files that it finds, adds one, and prints them again.
var workload = []string{
	fmt.Sprintf(`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: writer}, spec: {selector: {matchLabels: {app: writer}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],
  template: {metadata: {labels: {app: writer}}, spec: {terminationGracePeriodSeconds: 1, containers: [{name: main, image: %q, workingDir: /data,
    volumeMounts: [{name: data, mountPath: /data}], command: [sh, -c, '[ -e first ] || head -c %d /dev/urandom >first; sha256sum *; echo ---;
      head -c 100000 /dev/urandom >"file-$(ls | wc -l)"; sync; sha256sum *; echo ---; exec sleep 9999']}]}}}}`, harness.Busybox, firstFileBytes),
	`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: orders.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: Order, plural: orders}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
	"{apiVersion: v1, kind: Service, metadata: {name: public}, spec: {type: LoadBalancer, ports: [{port: 80}]}}",
	"{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, annotations: {kubernetes.io/service-account.name: default}}}",
}

var dataKinds = map[string]string{"ConfigMap": "v1", "Secret": "v1", "Order": "example.com/v1"}

func writeObjects(t *testing.T, tenant *harness.API) {
	for kind, version := range dataKinds {
		for range 20 {
			create(t, tenant, fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {generateName: data-, labels: {data: x}}, data: {value: %.24s}}", version, kind, rand.Text()))
		}
	}
}

// checksums has one for each object that writeObjects made, of all but its resource version.
func checksums(t *testing.T, tenant *harness.API) map[string][32]byte {
	t.Helper()
	sums := map[string][32]byte{}
	for kind, version := range dataKinds {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": version, "kind": kind + "List"}}
		harness.Eventually(t, "the objects", func() error { return tenant.List(t.Context(), list, client.HasLabels{"data"}) })
		for _, object := range list.Items {
			object.SetResourceVersion("")
			encoded, err := json.Marshal(object.Object)
			must.Succeed(t, err)
			sums[kind+"/"+object.GetName()] = sha256.Sum256(encoded)
		}
	}
	return sums
}

func writer() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "writer-0"}}
}

// files returns the checksums of what the writer found when it started, and of what it left.
func files(t *testing.T, tenant *harness.API) (found, left string) {
	t.Helper()
	harness.Eventually(t, "the writer's checksums", func() error {
		log, err := tenant.Clientset.CoreV1().Pods(writer().Namespace).GetLogs(writer().Name, &corev1.PodLogOptions{}).DoRaw(t.Context())
		parts := strings.Split(string(log), "---\n")
		if len(parts) != 3 {
			return errors.Join(err, fmt.Errorf("its log is %q", log))
		}
		found, left = parts[0], parts[1]
		return nil
	})
	return found, left
}

// writeMore adds objects and a file.
func writeMore(t *testing.T, tenant *harness.API) {
	t.Helper()
	writeObjects(t, tenant)
	_, before := files(t, tenant)
	must.Succeed(t, tenant.Delete(t.Context(), writer()))
	harness.Eventually(t, "another file", func() error {
		if found, _ := files(t, tenant); found != before {
			return errors.New("the writer has not started again")
		}
		return nil
	})
}

// A state is what a backup must bring back.
type state struct {
	objects map[string][32]byte
	files   string
}

func stateOf(t *testing.T, tenant *harness.API) state {
	_, left := files(t, tenant)
	return state{checksums(t, tenant), left}
}

// expect waits until a restored cluster is Ready, and checks what its writer found.
func (tm *team) expect(name string, want state) *harness.API {
	tm.t.Helper()
	tm.WaitReady(tm.cluster(name))
	tenant := tm.Tenant(name)
	if found, _ := files(tm.t, tenant); found != want.files {
		tm.t.Errorf("%s has the files\n%s\nwant\n%s", name, found, want.files)
	}
	if got := checksums(tm.t, tenant); !maps.Equal(got, want.objects) {
		tm.t.Errorf("the %d objects of %s differ from the %d of the backup", len(got), name, len(want.objects))
	}
	return tenant
}

func get[T client.Object](t *testing.T, tenant *harness.API, name string, into T) T {
	t.Helper()
	must.Succeed(t, tenant.Get(t.Context(), client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: name}, into))
	return into
}

// credentialsOf returns an admin's certificate and a service account's token.
func credentialsOf(t *testing.T, tenant *harness.API) []rest.Config {
	var token []byte
	harness.Eventually(t, "a token", func() error {
		if token = get(t, tenant, "token", &corev1.Secret{}).Data[corev1.ServiceAccountTokenKey]; len(token) == 0 {
			return errors.New("its Secret is empty")
		}
		return nil
	})
	return []rest.Config{{TLSClientConfig: tenant.Config.TLSClientConfig}, {BearerToken: string(token)}}
}

// opens counts the credentials that a cluster's API accepts.
func opens(t *testing.T, to *rest.Config, credentials []rest.Config) (n int) {
	t.Helper()
	for _, config := range credentials {
		config.Host, config.CAData = to.Host, to.CAData
		api, err := harness.NewAPI(&config)
		must.Succeed(t, err)
		// Anonymous users may not read this.
		if err := api.Clientset.Discovery().RESTClient().Get().AbsPath("/api").Do(t.Context()).Error(); err == nil {
			n++
		} else if !apierrors.IsUnauthorized(err) && !apierrors.IsForbidden(err) {
			t.Fatal(err)
		}
	}
	return n
}

func TestAClusterComesBackInPlaceAsACloneAndOnANewHost(t *testing.T) {
	store, tm := harness.NewStore(t), newTeam(t, harness.Namespace(t))
	tm.RealMachines()
	tm.WaitReady(tm.Cluster("shop", "{"+oneNode+"}"))
	shop := tm.Tenant("shop")
	create(t, shop, workload...)
	writeObjects(t, shop)
	first, credentials := stateOf(t, shop), credentialsOf(t, shop)

	t.Log("The second backup uploads only what has changed.")
	tm.killAtEachPhase(tm.startBackup("first", "shop"))
	whole := store.Uploaded.Swap(0)
	writeMore(t, shop)
	second, secondBackup := stateOf(t, shop), tm.skerry("backup", "shop", "--rehearse")
	changed := store.Uploaded.Load()
	if t.Logf("The backups uploaded %d and %d bytes.", whole, changed); whole < firstFileBytes || changed > firstFileBytes/8 {
		t.Error("the first lacks the volume, or the second holds it again")
	}

	t.Log("In place.")
	writeMore(t, shop)
	third, restore := stateOf(t, shop), tm.startRestore("back", "shop", "first")
	// Replacing is over in a moment. When it reads the objects, it has just deleted the old ones.
	var killed atomic.Bool
	store.Before.Store(new(func(r *http.Request) {
		now := &v1alpha1.ClusterRestore{ObjectMeta: tm.meta("back")}
		if strings.HasSuffix(r.URL.Path, "first/objects.tar.zst.age") && tm.Refresh(now) == nil && now.Status.Phase == v1alpha1.PhaseReplacing && !killed.Swap(true) {
			_ = harness.Sandbox(t).Do(t.Context(), process.Kill, harness.Provider)
		}
	}))
	tm.killAtEachPhase(restore)
	if store.Before.Store(nil); !killed.Load() {
		t.Error("the provider was not killed with the datastore empty")
	}
	shop = tm.expect("shop", first)

	t.Log("As a clone, from the backup that the restore took first.")
	serving := get(t, shop, writer().Name, writer()).UID
	tm.skerry("clone", "shop", "copy", "--backup", restore.Status.SafetyBackup, "--yes")
	clone := tm.expect("copy", third)
	if get(t, shop, writer().Name, writer()).UID != serving || !maps.Equal(checksums(t, shop), first.objects) {
		t.Error("the original was disturbed")
	}
	own := credentialsOf(t, clone)
	if got := [4]int{opens(t, shop.Config, credentials), opens(t, clone.Config, own), opens(t, shop.Config, own), opens(t, clone.Config, credentials)}; got != [4]int{2, 2, 0, 0} {
		t.Errorf("of two credentials, each cluster takes %v of its own and %v of the other's", got[:2], got[2:])
	}
	if get(t, shop, "public", &corev1.Service{}).UID == get(t, clone, "public", &corev1.Service{}).UID {
		t.Error("both clusters would have one load balancer")
	}
	var left, copies cdiv1.DataVolumeList
	must.Succeed(t, harness.Host().List(t.Context(), &copies, client.InNamespace(harness.ProviderNamespace)))
	if tm.List(&left); len(left.Items) != 2 || len(copies.Items) > 0 {
		t.Errorf("two clusters have %d volumes, and %d copies are left", len(left.Items), len(copies.Items))
	}

	t.Log("On a new host, which has only the bucket and the key.")
	harness.ReplaceSandbox(t)
	store.Connect()
	tm = newTeam(t, harness.NamespaceNamed(t, tm.Name))
	tm.RealMachines()
	tm.await(tm.backup(secondBackup), v1alpha1.PhaseCompleted, "")
	tm.skerry("backups")
	tm.skerry("restore", "shop", "--backup", secondBackup, "--yes")
	if tm.expect("shop", second); opens(t, shop.Config, credentials) != 2 {
		t.Error("an old kubeconfig or token no longer works")
	}
}
