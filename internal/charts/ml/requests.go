package ml

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/skerry-dev/skerry/internal/charts"
	"github.com/skerry-dev/skerry/internal/helm/values"
)

type size struct{ cpu, memory string }

var sidecar = size{"10m", "32Mi"}

// sizes are what the containers request, by chart and by the prefix of their key
// "resources". The charts of KubeRay and KServe, and notebooks, come with their own.
var sizes = map[string]map[string]size{
	jupyterHub: {"hub.": {"100m", "256Mi"}, "proxy.chp.": {"50m", "128Mi"}},
	airflow: {
		"apiServer.": {"250m", "1Gi"}, "scheduler.": {"250m", "512Mi"}, "dagProcessor.": {"250m", "512Mi"}, "triggerer.": {"100m", "512Mi"},
		"workers.": {"250m", "512Mi"}, "migrateDatabaseJob.": {"100m", "512Mi"}, "createUserJob.": {"100m", "512Mi"},
		"scheduler.logGroomerSidecar.": sidecar, "dagProcessor.logGroomerSidecar.": sidecar, "triggerer.logGroomerSidecar.": sidecar,
		"dags.gitSync.": sidecar,
	},
	mlflow:           {"": {"250m", "2Gi"}},
	postgresChart:    {"cluster.": {"250m", "512Mi"}},
	"cloudnative-pg": {"": {"50m", "128Mi"}},
	minIO:            {"": {"250m", "1Gi"}},
	externalSecrets:  {"": {"10m", "64Mi"}, "webhook.": sidecar, "certController.": {"10m", "64Mi"}},
}

// request sets a chart's resource requests. It leaves out any whose limit the
// override sets, since a pod whose request is above its limit is refused.
func request(v charts.Settings, chart string, raw *runtime.RawExtension) {
	override := overrideOf(chart, raw)
	for prefix, size := range sizes[chart] {
		for resource, amount := range map[string]string{"cpu": size.cpu, "memory": size.memory} {
			if _, limited, _ := unstructured.NestedFieldNoCopy(override, strings.Split(prefix+"resources.limits."+resource, ".")...); !limited {
				v[prefix+"resources.requests."+resource] = amount
			}
		}
	}
}

// overrideOf decodes a valuesOverride. The plan refuses one that cannot be decoded.
func overrideOf(chart string, raw *runtime.RawExtension) values.Values {
	if raw == nil {
		return nil
	}
	parsed, _ := values.Parse(raw.Raw)
	// The chart "cluster" also has a key of its own name, so both readings count.
	return values.Merge(parsed, values.Unwrap(parsed, chart))
}
