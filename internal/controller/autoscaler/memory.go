package autoscaler

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

const (
	// A reconcile that takes longer than freeDuration delays the next one by
	// backoffFactor times the excess. So a huge, slow or noisy tenant gets about a
	// fifth of one worker, and an ordinary one never waits.
	freeDuration  = 250 * time.Millisecond
	backoffFactor = 4
	maxBackoff    = time.Minute
)

var reconcileSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name:    "skerry_autoscaler_pass_seconds",
	Help:    "Time to read one cluster, plan and resize its pools.",
	Buckets: prometheus.ExponentialBuckets(0.002, 4, 8),
})

// A memory is what is kept of a cluster between reconciles. Losing it costs a few
// repeated events.
type memory struct {
	notBefore time.Time
	// told holds the last event's message for each pod and node.
	told map[types.UID]string
}

func (m *memory) backOff(began time.Time, took time.Duration) {
	m.notBefore = began.Add(took + min(backoffFactor*(took-freeDuration), maxBackoff))
}

type memories struct{ byCluster sync.Map }

// of needs no lock for its result: a cluster has one reconcile at a time.
func (m *memories) of(cluster client.ObjectKey) *memory {
	known, _ := m.byCluster.LoadOrStore(cluster, &memory{})
	return known.(*memory)
}

func (m *memories) forget(cluster client.ObjectKey) { m.byCluster.Delete(cluster) }
