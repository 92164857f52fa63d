package charts

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/skerry-dev/skerry/internal/helm/values"
)

// The releases of the monitoringAgents addon, and their namespace.
const (
	monitoringNamespace = "monitoring"

	stateMetrics = "kube-state-metrics"
	nodeExporter = "prometheus-node-exporter"
	metricsAgent = "victoria-metrics-agent"
	logsAgent    = "victoria-logs-collector"
)

type destination struct {
	URL string `json:"url"`
}

// An origin tells one cluster's metrics and logs from another's.
type origin struct {
	Cluster string `json:"cluster"`
	Tenant  string `json:"tenant"`
}

type metricsAgentValues struct {
	PodAnnotations map[string]string `json:"podAnnotations"`
	RemoteWrite    []destination     `json:"remoteWrite,omitempty"`
	Config         struct {
		Global struct {
			Labels origin `json:"external_labels"`
		} `json:"global"`
	} `json:"config"`
}

type logsAgentValues struct {
	RemoteWrite []destination `json:"remoteWrite,omitempty"`
	Collector   struct {
		ExtraFields string `json:"extraFields"`
	} `json:"collector"`
	Tolerations []corev1.Toleration `json:"tolerations"`
}

// monitoring adds the exporters, and each agent that has somewhere to send to:
// an agent's chart does not render without a destination.
func (b *Builder) monitoring(c Cluster) {
	overrides := splitOverride(b.override("monitoringAgents", c.Spec.Addons.MonitoringAgents.ValuesOverride))
	add := func(chart string, settings any) {
		r := b.Chart(monitoringNamespace, chart, settings, b.AfterNetwork()...)
		r.NamespaceLabels = privileged()
		if len(overrides[chart]) > 0 {
			r.ValuesOverride = &runtime.RawExtension{Raw: []byte(b.encode(overrides[chart]))}
		}
	}
	add(stateMetrics, nil)
	add(nodeExporter, nil)

	from := origin{Cluster: c.Name, Tenant: c.Namespace}
	metrics := metricsAgentValues{PodAnnotations: Evictable(), RemoteWrite: c.destinations(b.Catalog.Monitoring.MetricsURL)}
	metrics.Config.Global.Labels = from
	if metrics.RemoteWrite != nil || hasList(overrides[metricsAgent], "remoteWrite") {
		add(metricsAgent, metrics)
	} else {
		b.Warn("NoMonitoringDestination", "monitoringAgents has no destination for metrics, so none are sent: set valuesOverride.%s.remoteWrite, or monitoring.metricsURL in the Catalog", metricsAgent)
	}

	logs := logsAgentValues{
		RemoteWrite: c.destinations(b.Catalog.Monitoring.LogsURL),
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
	}
	logs.Collector.ExtraFields = b.encode(from)
	if logs.RemoteWrite != nil || hasList(overrides[logsAgent], "remoteWrite") {
		add(logsAgent, logs)
	} else {
		b.Warn("NoMonitoringDestination", "monitoringAgents has no destination for logs, so none are sent: set valuesOverride.%s.remoteWrite, or monitoring.logsURL in the Catalog", logsAgent)
	}
}

// splitOverride gives each chart what is nested under its name, and the
// metrics agent the rest as well.
func splitOverride(override values.Values) map[string]values.Values {
	rest := values.Merge(override)
	split := map[string]values.Values{}
	for _, chart := range []string{stateMetrics, nodeExporter, logsAgent} {
		if nested, ok := rest[chart].(values.Values); ok {
			split[chart] = nested
			delete(rest, chart)
		}
	}
	split[metricsAgent] = values.Unwrap(rest, metricsAgent)
	return split
}

func hasList(v values.Values, key string) bool {
	list, _ := v[key].([]any)
	return len(list) > 0
}

func (b *Builder) encode(v any) string {
	raw, err := json.Marshal(v)
	if err != nil {
		b.Refuse("cannot encode values: %w", err)
	}
	return string(raw)
}

func (c Cluster) destinations(url string) []destination {
	if url == "" {
		return nil
	}
	return []destination{{URL: c.expand(url)}}
}

// expand fills in the {namespace} of a Catalog setting.
func (c Cluster) expand(setting string) string {
	return strings.ReplaceAll(setting, "{namespace}", c.Namespace)
}
