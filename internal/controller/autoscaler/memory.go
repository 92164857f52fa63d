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
	// A pass that takes longer than freePass earns its cluster a rest of
	// restFactor times the excess. So a huge, slow or noisy tenant gets about a
	// fifth of one worker, and an ordinary one never waits.
	freePass    = 250 * time.Millisecond
	restFactor  = 4
	longestRest = time.Minute
)

var passSeconds = promauto.With(metrics.Registry).NewHistogram(prometheus.HistogramOpts{
	Name:    "skerry_autoscaler_pass_seconds",
	Help:    "Time to read one cluster, plan and resize its pools.",
	Buckets: prometheus.ExponentialBuckets(0.002, 4, 8),
})

// A memory is what is kept of a cluster between passes. Losing it costs a few
// repeated events.
type memory struct {
	restUntil time.Time
	// told holds the last event's message for each pod and node.
	told map[types.UID]string
}

func (m *memory) rest(began time.Time, took time.Duration) {
	m.restUntil = began.Add(took + min(restFactor*(took-freePass), longestRest))
}

type memories struct{ byCluster sync.Map }

// of needs no lock for its result: a cluster has one pass at a time.
func (m *memories) of(cluster client.ObjectKey) *memory {
	known, _ := m.byCluster.LoadOrStore(cluster, &memory{})
	return known.(*memory)
}

func (m *memories) forget(cluster client.ObjectKey) { m.byCluster.Delete(cluster) }
