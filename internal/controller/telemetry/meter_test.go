package telemetry

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestTheMeterCountsSecondsForAsLongAsThingsAreHeld(t *testing.T) {
	clock := clocktesting.NewFakeClock(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	m, registry := newMeter(clock), prometheus.NewRegistry()
	registry.MustRegister(m)
	expect := func(when string, want map[string]float64) {
		t.Helper()
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]float64{}
		for _, family := range families {
			for _, metric := range family.GetMetric() {
				got[family.GetName()] += metric.GetCounter().GetValue()
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", when, diff)
		}
	}
	node, gpu := series{nodeSeconds, "team", "ml", "gpu"}, series{gpuSeconds, "team", "ml", "L40S"}
	// Two kinds of cluster may have one name.
	first, namesake := client.ObjectKey{Name: "a"}, client.ObjectKey{Name: "b"}

	m.set(first, usage{node: 1, gpu: 4})
	clock.Step(10 * time.Second)
	expect("with one node", map[string]float64{"skerry_node_seconds_total": 10, "skerry_gpu_seconds_total": 40})

	m.set(first, usage{node: 2, gpu: 8})
	m.set(namesake, usage{node: 1})
	clock.Step(5 * time.Second)
	m.set(first, nil)
	m.set(namesake, nil)
	clock.Step(time.Minute)
	expect("after the last node", map[string]float64{"skerry_node_seconds_total": 25, "skerry_gpu_seconds_total": 80})

	clock.Step(retention)
	expect("long after", map[string]float64{})
}
