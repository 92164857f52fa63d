package telemetry

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// retention is how long a counter outlives its last VM, so that it is scraped
// at its final value.
const retention = time.Hour

var (
	nodeSeconds = prometheus.NewDesc("skerry_node_seconds_total",
		"Seconds for which workers' VMs have run.", []string{"namespace", "cluster", "group"}, nil)
	gpuSeconds = prometheus.NewDesc("skerry_gpu_seconds_total",
		"Seconds for which running workers have held GPUs, summed over the GPUs.", []string{"namespace", "cluster", "model"}, nil)
)

// A series is one counter. Its item is a node group or a GPU model.
type series struct {
	desc                     *prometheus.Desc
	namespace, cluster, item string
}

// usage is how many of each thing a cluster holds.
type usage map[series]int64

type account struct {
	held    int64
	seconds float64
	// since is when held last changed. Seconds counts up to then.
	since time.Time
}

func (a account) at(now time.Time) float64 {
	return a.seconds + float64(a.held)*now.Sub(a.since).Seconds()
}

// A meter turns what clusters hold into counters of seconds. It needs no
// ticker, as usage is constant between changes.
type meter struct {
	clock clock.PassiveClock

	mu       sync.Mutex
	clusters map[client.ObjectKey]usage
	accounts map[series]account
}

func newMeter(c clock.PassiveClock) *meter {
	return &meter{clock: c, clusters: map[client.ObjectKey]usage{}, accounts: map[series]account{}}
}

// set records what a ControlPlane's cluster holds from now on.
func (m *meter) set(controlPlane client.ObjectKey, held usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.clock.Now()
	add := func(u usage, sign int64) {
		for s, n := range u {
			a := m.accounts[s]
			m.accounts[s] = account{held: a.held + sign*n, seconds: a.at(now), since: now}
		}
	}
	add(m.clusters[controlPlane], -1)
	add(held, 1)
	if m.clusters[controlPlane] = held; len(held) == 0 {
		delete(m.clusters, controlPlane)
	}
}

// Describe leaves the collector unchecked: each scope registers one.
func (m *meter) Describe(chan<- *prometheus.Desc) {}

func (m *meter) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.clock.Now()
	for s, a := range m.accounts {
		if a.held == 0 && now.Sub(a.since) > retention {
			delete(m.accounts, s)
			continue
		}
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.CounterValue, a.at(now), s.namespace, s.cluster, s.item)
	}
}
