package bench

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

var restTime = flag.Duration("rest", 5*time.Minute, "how long BenchmarkEveryAddon watches the converged cluster")

// crossplaneMetrics is where the sandbox's Crossplane serves /metrics.
const crossplaneMetrics = "127.0.0.1:9090"

// BenchmarkEveryAddon counts the trips of Crossplane's circuit breaker while a
// cluster with ten applications is created, and then everybody's writes while it rests.
func BenchmarkEveryAddon(b *testing.B) {
	ns, report := harness.Namespace(b), watchBreaker(b)
	defer timeline(b, ns)()
	applications := "applications:"
	for i := range 10 {
		applications += fmt.Sprintf("\n  app%d: {manifests: '{apiVersion: v1, kind: ConfigMap, metadata: {name: note}}'}", i)
	}
	began := time.Now()
	ns.WaitReady(ns.Cluster("everything", applications+`
nodeGroups:
  web: {minReplicas: 2, instanceType: u1.xlarge, roles: [ingress-nginx]}
  gpu: {gpus: [{name: nvidia.com/AD102GL_L40S}]}
addons:
  certManager: {enabled: true}
  fluxcd: {enabled: true}
  gatewayAPI: {enabled: true}
  gpuOperator: {enabled: true}
  ingressNginx: {enabled: true, hosts: [bench.example.com]}
  kueue: {enabled: true}
  monitoringAgents: {enabled: true}
  velero: {enabled: true}`))
	b.ReportMetric(time.Since(began).Seconds(), "ready-s")
	report()

	time.Sleep(min(*restTime, 30*time.Second)) // A pool's status may lag.
	stored, sent := storedChanges(b), providerWrites(b)
	time.Sleep(*restTime)
	var changes float64
	for series, after := range storedChanges(b) {
		if n := after - stored[series]; n > 0 {
			changes += n
			b.Log(n, series)
		}
	}
	b.ReportMetric(changes, "stored-changes")
	b.ReportMetric(providerWrites(b)-sent, "provider-writes")
	discard(ns) // Its deletion would count against the next benchmark.
}

// BenchmarkEdits is a new cluster's busy first minute: three edits, and seven more nodes.
func BenchmarkEdits(b *testing.B) {
	ns, report := harness.Namespace(b), watchBreaker(b)
	defer timeline(b, ns)()
	cluster := ns.Cluster("edited", "nodeGroups: {work: {minReplicas: 1}}")
	ns.WaitReady(cluster)
	for _, edit := range []string{
		"addons: {certManager: {enabled: true}}", "nodeGroups: {more: {minReplicas: 1}}", "nodeGroups: {work: {labels: {tier: batch}}}",
		"nodeGroups: {work: {minReplicas: 8}}",
	} {
		time.Sleep(15 * time.Second)
		ns.Patch(cluster, "spec: {"+edit+"}")
		ns.WaitReady(cluster)
	}
	report()
	discard(ns)
}

func BenchmarkRollingAHundredNodes(b *testing.B) {
	const nodes = 100
	ns := harness.Namespace(b)
	cluster := ns.Cluster("large", fmt.Sprintf("nodeGroups: {work: {minReplicas: %d, maxReplicas: %[1]d, rollout: {maxSurge: 10}}}", nodes))
	ns.WaitReady(cluster)
	old := map[string]bool{}
	for _, vm := range ns.VMs() {
		old[vm.Name] = true
	}

	defer timeline(b, ns)()
	report, began := watchBreaker(b), time.Now()
	ns.Patch(cluster, "spec: {nodeGroups: {work: {ephemeralStorage: 30Gi}}}")
	for len(old) > 0 { // Each wait has its own timeout.
		harness.Eventually(b, "a node to be replaced", func() error {
			left := map[string]bool{}
			for _, vm := range ns.VMs() {
				if old[vm.Name] {
					left[vm.Name] = true
				}
			}
			if len(left) == len(old) {
				time.Sleep(2 * time.Second) // Listing a hundred VMs is not free.
				return fmt.Errorf("%d are left", len(left))
			}
			old = left
			return nil
		})
	}
	ns.WaitReady(cluster)
	report()
	b.ReportMetric(time.Since(began).Seconds(), "rollout-s")
	discard(ns)
}

// watchBreaker returns a function that reports what the breaker has seen since.
func watchBreaker(b *testing.B) (report func()) {
	read := func() (opens, events float64) {
		text := scrape(b, crossplaneMetrics)
		return sum(samples(text, "circuit_breaker_opens_total")), sum(samples(text, "circuit_breaker_events_total"))
	}
	opens, events := read()
	return func() {
		opensNow, eventsNow := read()
		if eventsNow == events {
			b.Fatal("Crossplane's metrics show no event at its circuit breaker")
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(opensNow-opens, "breaker-opens")
		b.ReportMetric(eventsNow-events, "breaker-events")
	}
}

// storedChanges counts the host API's writes to etcd, leases aside. A request
// that changes nothing does not get that far.
func storedChanges(b *testing.B) map[string]float64 {
	text, err := harness.Host().Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(b.Context())
	must.Succeed(b, err)
	all := samples(string(text), "etcd_requests_total", `operation="create"`, `operation="update"`, `operation="delete"`)
	if len(all) == 0 {
		b.Fatal("the host API's metrics show no write")
	}
	for series := range all {
		// An API server keeps its own address in a lease that it calls apiServerIPInfo.
		if strings.Contains(series, "leases") || strings.Contains(series, "apiServerIPInfo") {
			delete(all, series)
		}
	}
	return all
}

// providerWrites counts requests to host and tenants alike. The lease is
// renewed with PUT, so other PUTs show only if they store a change.
func providerWrites(b *testing.B) float64 {
	return sum(samples(scrape(b, control.ProviderMetrics), "rest_client_requests_total", `method="POST"`, `method="PATCH"`, `method="DELETE"`))
}

func scrape(b *testing.B, address string) string {
	response, err := (&http.Client{Transport: harness.Sandbox(b).Transport()}).Get("http://" + address + "/metrics")
	must.Succeed(b, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must.Succeed(b, err)
	return string(text)
}

// samples returns a metric's series that have any of the labels, or all of them.
func samples(text, metric string, labels ...string) map[string]float64 {
	found := map[string]float64{}
	for line := range strings.Lines(text) {
		has := func(label string) bool { return strings.Contains(line, label) }
		if strings.HasPrefix(line, metric) && (len(labels) == 0 || slices.ContainsFunc(labels, has)) {
			cut := strings.LastIndex(line, " ")
			found[line[:cut]], _ = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
		}
	}
	return found
}

func sum(series map[string]float64) (total float64) {
	for _, value := range series {
		total += value
	}
	return total
}
