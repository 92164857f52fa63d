package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// serve starts a tenant API whose watches are silent, and whose lists come from list.
func serve(t *testing.T, list http.HandlerFunc) *rest.Config {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Query().Has("watch") {
			w.(http.Flusher).Flush()
			<-r.Context().Done()
			return
		}
		list(w, r)
	}))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL}
}

// paged lists count objects of the kind asked for, each padded by some bytes.
func paged(count, padding int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}}
		if strings.HasSuffix(r.URL.Path, "nodes") {
			list.Kind = "NodeList"
		}
		pad := map[string]string{"padding": strings.Repeat("x", padding)}
		for i := from; i < min(from+limit, count); i++ {
			list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(i), Annotations: pad}})
		}
		if from+limit < count {
			list.Continue = strconv.Itoa(from + limit)
		}
		_ = json.NewEncoder(w).Encode(list)
	}
}

func connect(t *testing.T, config *rest.Config) *Cluster {
	t.Helper()
	c, err := open(t.Context(), config, func(Subject) {})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	if err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return done(), nil }); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func listPods(ctx context.Context, config *rest.Config) (seen int, err error) {
	config = Bound(config)
	config.QPS = -1
	_, err = Each(ctx, kubernetes.NewForConfigOrDie(config).CoreV1().Pods("").List, "", func(*corev1.Pod) error { seen++; return nil })
	return seen, err
}

func TestOnlySoManyPodsAndNodesAreHeld(t *testing.T) {
	var requests atomic.Int32
	c := connect(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		paged(50_000, 0)(w, r)
	}))
	await(t, "a view", func() bool { _, err := c.UnscheduledPods(); return err == nil && !c.ReachableSince().IsZero() })

	if pods, _ := c.UnscheduledPods(); len(pods) != MaxUnscheduledPods {
		t.Errorf("holds %d pods, want %d", len(pods), MaxUnscheduledPods)
	}
	if nodes, err := c.Nodes(); !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %d of the Nodes and %v: the others would look lost", len(nodes), err)
	}
	if got, want := int(requests.Load()), (MaxUnscheduledPods+MaxNodes)/pageSize+2; got > want {
		t.Errorf("read %d pages, want at most %d", got, want)
	}
}

func TestLargeObjectsAreReadInSmallerPages(t *testing.T) {
	if seen, err := listPods(t.Context(), serve(t, paged(120, 100<<10))); err != nil || seen != 120 {
		t.Errorf("saw %d of 120 pods: %v", seen, err)
	}
}

func TestAnAnswerWithoutEndIsCutOff(t *testing.T) {
	config := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		chunk := []byte(strings.Repeat(" ", 1<<20))
		for range 2 * MaxResponseBytes / len(chunk) {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	_, pageErr := listPods(t.Context(), config)
	_, getErr := kubernetes.NewForConfigOrDie(Bound(config)).CoreV1().Secrets("default").Get(t.Context(), "release", metav1.GetOptions{})
	for err, want := range map[error]int64{pageErr: maxPageBytes, getErr: MaxResponseBytes} {
		if cut, ok := errors.AsType[*http.MaxBytesError](err); !ok || cut.Limit != want {
			t.Errorf("got %v, want an answer cut at %d bytes", err, want)
		}
	}
}

func TestAListWithoutEndIsGivenUp(t *testing.T) {
	_, err := listPods(t.Context(), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": "more"}}`)
	}))
	if !errors.Is(err, ErrEndless) {
		t.Errorf("got %v, want %v", err, ErrEndless)
	}
}

func TestAHangingAPIBlocksNoReader(t *testing.T) {
	asked := make(chan struct{}, 2)
	c := connect(t, serve(t, func(_ http.ResponseWriter, r *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	<-asked
	if _, err := c.Nodes(); !errors.Is(err, ErrUnavailable) {
		t.Errorf("got %v, want %v", err, ErrUnavailable)
	}
	if c.Config.Timeout != RequestTimeout {
		t.Errorf("other requests time out after %v, want %v", c.Config.Timeout, RequestTimeout)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	_, err := listPods(t.Context(), serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.Host, http.StatusFound)
	}))
	if err == nil {
		t.Error("got no error")
	}
}

func TestATenantsWordsStayOutOfErrors(t *testing.T) {
	c := connect(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "tenant's text", http.StatusForbidden) }))
	await(t, "the refusal", func() bool { _, err := c.Nodes(); return err != nil && strings.Contains(err.Error(), "credentials") })
	if _, err := c.Nodes(); strings.Contains(err.Error(), "tenant's text") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyNewsWakesControllers(t *testing.T) {
	node := func(name, version string, ready corev1.ConditionStatus) *corev1.Node {
		beat, _ := strconv.ParseInt(version, 10, 64)
		n := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: version},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: ready, LastHeartbeatTime: metav1.Unix(beat, 0)}}},
		}
		trimNode(n)
		return n
	}
	h := &holding[*corev1.Node]{objects: map[string]*corev1.Node{}, limit: 1, account: &account{budget: mirrorBudget, allowance: mirrorAllowance}}
	for _, step := range []struct {
		what        string
		change      watch.EventType
		node        *corev1.Node
		significant bool
	}{
		{"a new node", watch.Added, node("a", "1", "True"), true},
		{"a heartbeat", watch.Modified, node("a", "2", "True"), false},
		{"a failure", watch.Modified, node("a", "3", "False"), true},
		{"the first node past the limit", watch.Added, node("b", "4", "True"), true},
		{"another", watch.Added, node("c", "5", "True"), false},
		{"its deletion", watch.Deleted, node("c", "6", "True"), false},
		{"the deletion of one in view", watch.Deleted, node("a", "7", "False"), true},
	} {
		if got := h.apply(step.change, step.node); got != step.significant {
			t.Errorf("%s: significant is %t", step.what, got)
		}
		if held := h.objects["/"+step.node.Name]; held != nil && held.ResourceVersion != step.node.ResourceVersion {
			t.Errorf("%s: holds a stale version, on which writes would conflict", step.what)
		}
	}
}
