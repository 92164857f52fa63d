package fleet

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/dev/hostchart"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/programs"
	"github.com/skerry-dev/skerry/test/must"
)

var metricName = regexp.MustCompile(`\b(skerry|workqueue|controller_runtime|process|rest_client|leader_election)_\w+`)

// servesItsMetrics holds the chart's alerts and dashboard against a live provider.
func (r *rig) servesItsMetrics(t *testing.T, p *provider) {
	source, err := programs.FindSource()
	must.Succeed(t, err)
	objects, err := hostchart.Render(source, "crossplane-system", map[string]any{"monitoring": map[string]any{"enabled": true}})
	must.Succeed(t, err)
	var queries []byte
	for _, object := range objects {
		if object.GetKind() == "PrometheusRule" || object.GetName() == "skerry-dashboard" {
			text, err := json.Marshal(object)
			must.Succeed(t, err)
			queries = append(queries, text...)
		}
	}
	used := metricName.FindAllString(string(queries), -1)
	if len(used) < 20 {
		t.Fatalf("the chart uses only the metrics %v", used)
	}

	// Some series exist only with a GPU, a backup schedule, or something that is not Ready.
	const cluster, model = "metered", "nvidia.com/AD102GL_L40S"
	must.Succeed(t, r.host.Create(t.Context(), &virtv1.KubeVirt{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "kubevirt"}}))
	r.addCluster(t, cluster, 0, 0)
	r.create(t, infra.GPUDeviceKind, cluster, "known", "{model: "+model+"}")
	r.create(t, infra.GPUDeviceKind, cluster, "unknown", "{model: example.com/unknown}")
	pool := &infra.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: cluster}}
	must.Succeed(t, r.host.Patch(t.Context(), pool, mergePatch(`{"spec": {"forProvider": {"minReplicas": 1, "gpus": [{"name": %q}]}}}`, model)))
	controlPlane := &infra.ControlPlane{ObjectMeta: metav1.ObjectMeta{Namespace: cluster, Name: "main"}}
	must.Succeed(t, r.host.Patch(t.Context(), controlPlane, mergePatch(`{"spec": {"forProvider": {"backup": {"schedule": "0 3 1 6 *"}}}}`)))
	await(t, func() error {
		served := string(p.scrape())
		for _, name := range used {
			if !strings.Contains(served, "\n"+name+"{") && !strings.Contains(served, "\n"+name+" ") {
				return fmt.Errorf("the provider does not serve %s", name)
			}
		}
		return nil
	})
}
