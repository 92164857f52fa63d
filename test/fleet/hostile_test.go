package fleet

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/must"
)

// misbehaviours are what a tenant's admin, or a team, can do to its own cluster.
// Each is aimed at the victim where it can be.
var misbehaviours = map[string]func(r *rig, t testing.TB, cluster, victim string){
	"hangs":    (*rig).hang,
	"streams":  (*rig).stream,
	"floods":   (*rig).flood,
	"forges":   (*rig).forge,
	"inflates": (*rig).inflateRelease,
	"diverts":  (*rig).divertKubeconfig,
}

func isWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

// hang answers only for Nodes, so that the API looks healthy and is used.
func (r *rig) hang(t testing.TB, cluster, _ string) {
	r.proxy(cluster).misbehave(func(_ http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path == "/api/v1/nodes" || strings.Contains(request.URL.Query().Get("fieldSelector"), "Pending") {
			return false
		}
		<-request.Context().Done()
		return true
	})
	r.addPendingPod(t, cluster, "bait")
	r.touch(t, cluster)
}

func (r *rig) stream(t testing.TB, cluster, _ string) {
	chunk := bytes.Repeat([]byte(" "), 1<<20)
	r.proxy(cluster).misbehave(func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Content-Type", "application/json")
		for range 1024 { // Far more than is ever read.
			if _, err := w.Write(chunk); err != nil {
				break
			}
		}
		return true
	})
	r.touch(t, cluster)
}

// flood lists 50,000 unschedulable pods, no two alike and all too large, and
// reports a thousand changes to them each second.
func (r *rig) flood(_ testing.TB, cluster, _ string) {
	const pods = 50_000
	pod := func(i int) *corev1.Pod {
		p := pendingPod(cluster, strconv.Itoa(i), fmt.Sprintf("%dm", 64_000+i))
		p.UID = types.UID(p.Name)
		return p
	}
	r.proxy(cluster).misbehave(func(w http.ResponseWriter, request *http.Request) bool {
		query, out := request.URL.Query(), json.NewEncoder(w)
		if request.URL.Path != "/api/v1/pods" || !strings.Contains(query.Get("fieldSelector"), "Pending") {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		for i := 0; isWatch(request) && request.Context().Err() == nil; i++ {
			p := pod(i * 7 % pods)
			p.Status.Conditions[0].Message = strconv.Itoa(i)
			_ = out.Encode(map[string]any{"type": watch.Modified, "object": p})
			if i%100 == 0 {
				time.Sleep(100 * time.Millisecond)
			}
		}
		from, _ := strconv.Atoi(query.Get("continue"))
		limit, _ := strconv.Atoi(query.Get("limit"))
		page := corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
		for i := from; i < min(from+limit, pods); i++ {
			page.Items = append(page.Items, *pod(i))
		}
		if from+limit < pods {
			page.Continue = strconv.Itoa(from + limit)
		}
		_ = out.Encode(page)
		return true
	})
}

// bloat lists Nodes and unscheduled pods of 100 KiB each, without end.
func (r *rig) bloat(_ testing.TB, cluster, _ string) {
	padding := map[string]string{"padding": strings.Repeat("x", 100<<10)}
	r.proxy(cluster).misbehave(func(w http.ResponseWriter, request *http.Request) bool {
		kind := map[string]string{"/api/v1/nodes": "NodeList", "/api/v1/pods": "PodList"}[request.URL.Path]
		if kind == "" || isWatch(request) {
			return false
		}
		from, _ := strconv.Atoi(request.URL.Query().Get("continue"))
		limit, _ := strconv.Atoi(request.URL.Query().Get("limit"))
		w.Header().Set("Content-Type", "application/json")
		_, err := fmt.Fprintf(w, `{"apiVersion": "v1", "kind": %q, "metadata": {"continue": "%d"}, "items": [{}`, kind, from+limit)
		for i := from; i < from+limit && err == nil; i++ {
			_, _ = fmt.Fprint(w, ",")
			err = json.NewEncoder(w).Encode(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i), Annotations: padding}})
		}
		_, _ = fmt.Fprint(w, "]}")
		return true
	})
}

// forge shows dead Nodes that have the names and provider IDs of the victim's.
func (r *rig) forge(t testing.TB, cluster, victim string) {
	list := corev1.NodeList{}
	must.Succeed(t, r.tenants.List(t.Context(), &list, client.MatchingLabels{labelTenant: victim}))
	for i := range list.Items {
		list.Items[i].Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionFalse}}
	}
	list.APIVersion, list.Kind = "v1", "NodeList"
	r.proxy(cluster).misbehave(func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Path != "/api/v1/nodes" || isWatch(request) {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list)
		return true
	})
}

// inflateRelease replaces Helm's record with one that unpacks to 512 MiB.
func (r *rig) inflateRelease(t testing.TB, cluster, _ string) {
	var member bytes.Buffer
	zipped := gzip.NewWriter(&member)
	_, err := zipped.Write(make([]byte, 8<<20))
	must.Succeed(t, err)
	must.Succeed(t, zipped.Close())
	record := &corev1.Secret{}
	must.Succeed(t, r.tenants.Get(t.Context(), client.ObjectKey{Namespace: cluster, Name: "sh.helm.release.v1.addon0.v1"}, record))
	record.Data["release"] = base64.StdEncoding.AppendEncode(nil, bytes.Repeat(member.Bytes(), 64))
	must.Succeed(t, r.tenants.Update(t.Context(), record))
	r.touch(t, cluster)
}

// divertKubeconfig points Kamaji's Secret at a proxy that must stay unused.
func (r *rig) divertKubeconfig(t testing.TB, cluster, _ string) {
	elsewhere := r.openProxy(t, r.tenantServer.Config, cluster)
	elsewhere.misbehave(func(_ http.ResponseWriter, request *http.Request) bool {
		t.Errorf("the provider followed an edited kubeconfig, to ask for %s", request.URL.Path)
		return true
	})
	secrets := &corev1.SecretList{}
	must.Succeed(t, r.host.List(t.Context(), secrets, client.InNamespace(cluster), client.HasLabels{kamaji.LabelName}))
	for _, secret := range secrets.Items {
		if secret.Data[kamaji.KeySuperAdmin] != nil {
			secret.Data[kamaji.KeySuperAdmin] = elsewhere.kubeconfig
			must.Succeed(t, r.host.Update(t.Context(), &secret))
		}
	}
	r.touch(t, cluster)
}

// touch has the provider look at each of a cluster's resources again.
func (r *rig) touch(t testing.TB, cluster string) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: cluster, Name: name} }
	for _, object := range []client.Object{
		&infra.ControlPlane{ObjectMeta: named("main")}, &infra.NodePool{ObjectMeta: named(cluster)}, &infra.Addon{ObjectMeta: named("addon0")},
	} {
		must.Succeed(t, r.host.Patch(t.Context(), object, mergePatch(`{"metadata": {"annotations": {"touched": %q}}}`, time.Now())))
	}
}
