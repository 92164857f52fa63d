// Package waves plans how a change of the Catalog, or of Skerry, reaches a fleet.
//
// A change goes to one healthy cluster first, which must stay healthy for its
// soak. Then it goes to a bounded number at a time, wave by wave. Each decision
// follows from the clusters' records and health, so a rollout resumes wherever
// it was interrupted, and a halt ends when its cause does.
package waves

import (
	"time"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
)

// A Snapshot is all that the planner knows.
type Snapshot struct {
	// Target is the revision that the Catalog now amounts to, and Stable the
	// last that has proven itself, or "". Release is Skerry's.
	Target, Stable, Release string

	Waves         []Wave
	MaxConcurrent int
	Timeout       time.Duration
	Paused        bool

	// Clusters take their turns in this order, within a wave.
	Clusters []Cluster
}

// A Wave is a set of clusters that take a change before the next set does.
type Wave struct {
	Name string
	Soak time.Duration
}

// A Cluster is one cluster as it stands.
type Cluster struct {
	Name string
	// Wave is an index into the Snapshot's.
	Wave   int
	Record Record
	// Revision is the one that it follows now.
	Revision string

	// Changes are what the target would do to it. Minor is set if an upgrade is among them.
	Changes []string
	Minor   string

	Asleep bool
	// Ignored is true if the admin has said that its health does not count.
	Ignored bool
	// Unhealthy names a part that does not have its spec in force, or is "".
	// Broken is true if that has failed, and is not merely on its way.
	Unhealthy string
	Broken    bool
	// Applied is true once its parts have the specs that its record calls for.
	Applied bool

	Window maintenance.Gate
	// Refresh is its maintenance.refresh.
	Refresh string
}

func (c *Cluster) healthy() bool { return !c.Asleep && !c.Ignored && c.Unhealthy == "" }

func (c *Cluster) windowClosed() bool { return c.Window.HasWindows && !c.Window.Open }

func (c *Cluster) mayChange() bool { return !c.windowClosed() || c.Refresh != c.Record.Refresh }

// onTrial is true while a cluster that was healthy has yet to soak with its change.
func (c *Cluster) onTrial() bool {
	t := c.Record.Trial
	return t != nil && !t.Blind && (!t.Soaked || t.Failed)
}

// A Result is what to record now.
type Result struct {
	// Records are those that change, in the order in which to store them.
	Records []Update
	// Promote is true if the target is now the stable revision.
	Promote bool

	Phase   catalogv1.RolloutPhase
	Wave    string
	Message string
	// Pending is how many clusters have yet to take a change.
	Pending int

	// Wake is when the plan changes with no event to tell, or zero.
	Wake time.Time
}

// An Update is the new record of the Snapshot's cluster at an index.
type Update struct {
	Cluster int
	Record  Record
}
