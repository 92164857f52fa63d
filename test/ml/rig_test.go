//go:build ml

package ml

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// A rig is the cluster research, with one real node, and its MLCluster.
type rig struct {
	*harness.NS
	t              *testing.T
	cluster, stack *unstructured.Unstructured
	tenant         *harness.API
	began          time.Time
}

// newRig makes the cluster, once the Catalog's changes have come into force.
func newRig(t *testing.T) *rig {
	harness.Eventually(t, "the Catalog's rollout", func() error {
		site, err := catalog.Load(t.Context(), harness.Host())
		must.Succeed(t, err)
		revision := &catalogv1.CatalogRevision{}
		if err := harness.Host().Get(t.Context(), client.ObjectKey{Name: site.Revision().Name}, revision); err != nil || revision.Status.Phase != catalogv1.RolloutComplete {
			return errors.Join(err, fmt.Errorf("it is %+v", revision.Status))
		}
		return nil
	})
	r := &rig{NS: harness.Namespace(t), t: t, began: time.Now()}
	r.RealMachines()
	r.cluster = r.Cluster("research", `{controlPlane: {replicas: 1},
  nodeGroups: {general: {minReplicas: 1, maxReplicas: 1, instanceType: u1.2xlarge, roles: [ingress-nginx]}}}`)
	r.tenant = r.Tenant("research")
	t.Cleanup(r.reportPods)
	return r
}

func (r *rig) step(text string) {
	r.t.Helper()
	r.t.Logf("%s %s", time.Since(r.began).Round(time.Second), text)
}

func (r *rig) install(components string) {
	r.stack = r.Apply(fmt.Sprintf(`{apiVersion: skerry.dev/v1alpha1, kind: MLCluster, metadata: {name: research},
  spec: {clusterRef: {name: research}, mlBaseDomain: %s.example.com, %s}}`, r.Name, components))
}

// create makes objects in the cluster's default namespace, and returns the last.
func (r *rig) create(manifests ...string) (object *unstructured.Unstructured) {
	r.t.Helper()
	for _, manifest := range manifests {
		object = &unstructured.Unstructured{}
		must.Succeed(r.t, yaml.Unmarshal([]byte(manifest), object))
		object.SetNamespace(corev1.NamespaceDefault)
		harness.Eventually(r.t, "the "+object.GetKind(), func() error { return r.tenant.Create(r.t.Context(), object) })
	}
	return object
}

// skerry runs the command as a user would, and returns its output.
func (r *rig) skerry(args ...string) string {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), harness.Timeout())
	defer cancel()
	r.step("skerry " + strings.Join(args, " "))
	command := exec.CommandContext(ctx, harness.Source("bin", "skerry"), append(args, "--kubeconfig", harness.HostKubeconfig(), "--namespace", r.Name)...)
	var out strings.Builder
	command.Stdout, command.Stderr = io.MultiWriter(&out, r.t.Output()), r.t.Output()
	must.Succeed(r.t, command.Run())
	return strings.TrimSpace(out.String())
}

// login returns a component's address and login, found as status directs.
func (r *rig) login(component string) (url, username, password string) {
	r.t.Helper()
	var current v1alpha1.MLCluster
	must.Succeed(r.t, errors.Join(r.Refresh(r.stack), runtime.DefaultUnstructuredConverter.FromUnstructured(r.stack.Object, &current)))
	for _, row := range current.Status.Components {
		if row.Name == component {
			namespace, name, _ := strings.Cut(row.LoginSecret, "/")
			secret := &corev1.Secret{}
			must.Succeed(r.t, r.tenant.Get(r.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, secret))
			return row.URL, string(secret.Data["username"]), string(secret.Data["password"])
		}
	}
	r.t.Fatalf("status has no row for %s", component)
	return "", "", ""
}

// An mlflowClient is MLflow's own, outside the cluster.
type mlflowClient struct {
	t                       *testing.T
	url, username, password string
}

func (r *rig) mlflowClient() mlflowClient {
	url, username, password := r.login("mlFlow")
	return mlflowClient{r.t, url, username, password}
}

func (c mlflowClient) run(script string) (string, error) {
	python := exec.CommandContext(c.t.Context(), filepath.Join(environment(c.t, mlflow), "bin", "python"), "-c", script)
	python.Dir = c.t.TempDir()
	python.Env = []string{
		"MLFLOW_TRACKING_URI=" + c.url, "MLFLOW_TRACKING_USERNAME=" + c.username, "MLFLOW_TRACKING_PASSWORD=" + c.password,
		"MLFLOW_TRACKING_INSECURE_TLS=true", "MLFLOW_HTTP_REQUEST_MAX_RETRIES=0", "MLFLOW_DISABLE_TELEMETRY=true", "PYTHONWARNINGS=ignore",
		"HTTPS_PROXY=" + harness.Sandbox(c.t).ProxyURL, "HOME=" + python.Dir,
	}
	var notes strings.Builder
	python.Stderr = &notes
	out, err := python.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, notes.String())
	}
	return strings.TrimSpace(string(out)), nil
}

// ask returns the status and the body of the answer to one request.
func (c mlflowClient) ask(method, path, body string) (string, error) {
	return request(c.t, method, c.url+path, c.username, c.password, body)
}

// awaitServer waits for an answer that takes the database.
func (c mlflowClient) awaitServer() {
	c.t.Helper()
	harness.Eventually(c.t, "MLflow to answer", func() error {
		answer, err := c.ask("GET", "/api/2.0/mlflow/experiments/get?experiment_id=0", "")
		if err == nil && !strings.HasPrefix(answer, "200") {
			err = errors.New(answer)
		}
		return err
	})
}

// logRun runs the Python of the walk-through in docs/ml.md.
func (c mlflowClient) logRun() {
	c.t.Helper()
	page, err := os.ReadFile(harness.Source("docs", "ml.md"))
	must.Succeed(c.t, err)
	block := regexp.MustCompile("(?s)```python\n(   import mlflow.*?)```").FindSubmatch(page)
	if block == nil {
		c.t.Fatal("docs/ml.md no longer logs a run")
	}
	c.awaitServer()
	_, err = c.run(strings.ReplaceAll("\n"+string(block[1]), "\n   ", "\n"))
	must.Succeed(c.t, err)
}

// expectRuns reads each run's metric from the database, and its artifact from the bucket.
func (c mlflowClient) expectRuns(count int) {
	c.t.Helper()
	c.awaitServer()
	var got string
	harness.Eventually(c.t, "the runs to be read", func() (err error) {
		got, err = c.run(`import mlflow
for run in mlflow.search_runs(experiment_names=["first"], output_format="list"):
    print(run.data.metrics["accuracy"], mlflow.artifacts.load_text(run.info.artifact_uri + "/note.txt"), end=";")`)
		return err
	})
	if want := strings.Repeat("0.9 hello;", count); got != want {
		c.t.Fatalf("the runs are %q, want %q", got, want)
	}
}

// reportPods logs, after a failure, how each pod outside kube-system fares.
func (r *rig) reportPods() {
	var pods corev1.PodList
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if !r.t.Failed() || r.tenant.List(ctx, &pods, client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.namespace", "kube-system")}) != nil {
		return
	}
	for _, pod := range pods.Items {
		for _, container := range append(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses...) {
			options := &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(15))}
			log, _ := r.tenant.Clientset.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			r.t.Logf("%s/%s is %s after %d restarts:\n%s", pod.Name, container.Name, container.State.String(), container.RestartCount, log)
		}
	}
}

func request(t *testing.T, method, url, username, password, body string) (string, error) {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must.Succeed(t, err)
	req.Header.Set("Content-Type", "application/json")
	req.SetBasicAuth(username, password)
	answer, err := harness.HTTPClient().Do(req)
	if err != nil {
		return "", err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return answer.Status + " " + string(text), err
}
