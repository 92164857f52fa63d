package waves_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/waves"
)

const (
	step = 10 * time.Second
	soak = time.Minute
)

// A world is a fleet with two charts. A revision is named by their versions, such
// as "12". Every cluster has the first chart, and some the second. Version x is broken.
type world struct {
	t   *testing.T
	now time.Time
	waves.Snapshot
	members []*member
	last    waves.Result
}

type member struct {
	waves.Cluster
	hasSecond bool
	// ownFault leaves it unhealthy whatever it runs.
	ownFault bool
	// busyUntil is when it has applied its last change.
	busyUntil time.Time
	// seen lists the revisions that it has been given.
	seen []string
}

// newWorld has a cluster in each of the given waves.
func newWorld(t *testing.T, inWaves ...int) *world {
	w := &world{t: t, now: time.Date(2027, time.March, 1, 0, 0, 0, 0, time.UTC), Snapshot: waves.Snapshot{
		Target: "11", Stable: "11", MaxConcurrent: 2, Timeout: 5 * time.Minute,
		Waves: []waves.Wave{{Name: "canary", Soak: soak}, {Name: "early", Soak: soak}, {Name: "rest", Soak: soak}},
	}}
	for i, wave := range inWaves {
		w.members = append(w.members, &member{Cluster: waves.Cluster{Name: fmt.Sprint(i), Wave: wave, Revision: "11"}})
	}
	return w
}

func (m *member) charts(revision string) []string {
	if m.hasSecond {
		return []string{"first " + revision[:1], "second " + revision[1:]}
	}
	return []string{"first " + revision[:1]}
}

func (m *member) runsBroken() bool {
	return strings.Contains(strings.Join(m.charts(m.Revision), ""), "x")
}

// tick plans once, and stores the records as annotations do, so that nothing else carries over.
func (w *world) tick() {
	w.now, w.Clusters = w.now.Add(step), nil
	for _, m := range w.members {
		m.Changes = slices.DeleteFunc(m.charts(w.Target), func(chart string) bool { return slices.Contains(m.charts(m.Revision), chart) })
		m.Applied, m.Unhealthy, m.Broken = !w.now.Before(m.busyUntil), "", false
		if m.Broken = m.Applied && m.runsBroken(); m.Broken || m.ownFault || !m.Applied {
			m.Unhealthy = "a part is not ready"
		}
		w.Clusters = append(w.Clusters, m.Cluster)
	}
	if w.last = waves.Plan(w.Snapshot, w.now); w.last.Promote {
		w.Stable = w.Target
	}
	for _, update := range w.last.Records {
		m := w.members[update.Cluster]
		_, m.Record = waves.Read(map[string]string{names.AnnotationRollout: waves.Encode(update.Record)})
		if revision := cmp.Or(m.Record.Revision, m.Revision); revision != m.Revision {
			if m.Revision, m.seen = revision, append(m.seen, revision); len(m.Changes) > 0 {
				m.busyUntil = w.now.Add(2 * step)
			}
		}
	}
}

func (w *world) run(d time.Duration) {
	for range d / step {
		w.tick()
	}
}

// expect takes each cluster's revision, separated by spaces.
func (w *world) expect(phase catalogv1.RolloutPhase, revisions string) {
	w.t.Helper()
	var got []string
	for _, m := range w.members {
		got = append(got, m.Revision)
	}
	if strings.Join(got, " ") != revisions || w.last.Phase != phase {
		w.t.Fatalf("the rollout is %s at %q, want %s at %q", w.last.Phase, got, phase, revisions)
	}
}
