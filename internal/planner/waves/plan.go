package waves

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
)

type planner struct {
	Snapshot
	now    time.Time
	result Result
}

// Plan decides which clusters take the target now.
func Plan(s Snapshot, now time.Time) Result {
	p := &planner{Snapshot: s, now: now}
	p.Clusters = slices.Clone(s.Clusters)
	for c := range p.all() {
		p.followTrial(c)
	}
	for c := range p.all() {
		p.rescue(c)
	}
	halted := p.first(func(c *Cluster) bool { return c.onTrial() && c.Record.Trial.Failed })
	if halted == nil && !p.Paused {
		p.admit()
		p.result.Promote = p.Stable != p.Target && p.proven()
	}
	if p.result.Promote = p.result.Promote || p.Stable == ""; p.result.Promote {
		p.Stable = p.Target
	}
	for c := range p.all() {
		p.catchUp(c)
	}
	p.report(halted)
	for i := range p.Clusters {
		if record := p.Clusters[i].Record; !reflect.DeepEqual(record, s.Clusters[i].Record) {
			p.result.Records = append(p.result.Records, Update{i, record})
		}
	}
	return p.result
}

// admit gives the target to the clusters whose turn it is.
func (p *planner) admit() {
	turn, soaked := p.turn(), p.soaked()
	var tried, provable []string
	changing := 0
	for c := range p.all() {
		switch t := c.Record.Trial; {
		case c.onTrial():
			if tried = append(tried, t.Changes...); t.Healthy.IsZero() {
				changing++
			}
		case t != nil && t.Blind:
			tried = append(tried, t.Changes...)
		}
		if c.healthy() {
			provable = append(provable, c.Changes...)
		}
	}
	provable, tried = unique(provable), unique(tried)

	for c := range p.all() {
		if len(c.Changes) == 0 || c.Wave > turn {
			continue
		}
		if !c.mayChange() {
			p.wakeAt(c.Window.NextOpen)
			continue
		}
		// Until a change has soaked somewhere, one cluster at a time has it. One that
		// cannot tell whether it works gets it only if there is none that can.
		unproven := slices.DeleteFunc(slices.Clone(c.Changes), soaked.Has)
		switch {
		case overlap(unproven, tried):
		case c.healthy() && changing < p.MaxConcurrent:
			changing, tried = changing+1, append(tried, unproven...)
			p.give(c, &Trial{})
		case c.healthy():
		case len(unproven) == 0:
			p.give(c, nil)
		case !c.Asleep && !overlap(unproven, provable):
			tried = append(tried, unproven...)
			p.give(c, &Trial{Blind: true})
		}
	}
}

// rescue lets a cluster that a change has left unhealthy follow the Catalog at
// once, since that is how it is mended. It goes on halting the rollout until it
// is healthy, unless the Catalog is back where it was.
func (p *planner) rescue(c *Cluster) {
	back := p.Target == p.Stable && c.Revision != p.Target
	switch {
	case !c.onTrial() || c.healthy():
	case back:
		p.give(c, nil)
	case len(c.Changes) > 0 && !p.Paused:
		p.give(c, &Trial{Changes: c.Record.Trial.Changes, Failed: c.Record.Trial.Failed})
	}
}

func (p *planner) give(c *Cluster, trial *Trial) {
	if trial != nil {
		trial.Changes, trial.Started = unique(slices.Concat(trial.Changes, c.Changes)), p.now
		p.wakeAt(p.now.Add(min(p.Timeout, max(p.Waves[c.Wave].Soak, time.Second))))
	}
	c.Record = Record{
		Revision: p.Target, Release: p.Release, Minor: cmp.Or(c.Minor, c.Record.Minor), Trial: trial,
		Refresh: c.Refresh, Refreshed: c.Refresh != c.Record.Refresh && c.windowClosed(),
	}
	c.Revision, c.Changes, c.Applied = p.Target, nil, false
}

// catchUp moves a cluster that the target would not change. That waits until the
// target is stable, since its team may enable the very addon that is on trial.
func (p *planner) catchUp(c *Cluster) {
	if len(c.Changes) > 0 {
		return
	}
	if c.Refresh != c.Record.Refresh {
		c.Record.Refresh, c.Record.Refreshed = c.Refresh, false
	}
	if c.Revision != p.Target && p.Stable == p.Target && !c.onTrial() {
		c.Record.Revision, c.Record.Trial, c.Record.Refreshed = p.Target, nil, false
	}
}

// turn returns the first wave that has a healthy cluster left to change or to soak.
func (p *planner) turn() int {
	turn := len(p.Waves)
	for c := range p.all() {
		if c.onTrial() || c.healthy() && len(c.Changes) > 0 {
			turn = min(turn, c.Wave)
		}
	}
	return turn
}

// soaked returns the target's changes that some cluster has soaked with.
func (p *planner) soaked() sets.Set[string] {
	soaked := sets.New[string]()
	for c := range p.all() {
		if t := c.Record.Trial; t != nil && t.Soaked && !t.Failed && c.Revision == p.Target {
			soaked.Insert(t.Changes...)
		}
	}
	return soaked
}

// proven is true once no healthy cluster is left, but for those of the last wave
// that only wait for their windows to take what others have soaked with.
func (p *planner) proven() bool {
	turn, soaked := p.turn(), p.soaked()
	return p.first(func(c *Cluster) bool {
		waits := c.Wave == turn && !c.mayChange() && soaked.HasAll(c.Changes...)
		return c.onTrial() || c.healthy() && len(c.Changes) > 0 && !waits
	}) == nil
}

func (p *planner) report(halted *Cluster) {
	r := &p.result
	for c := range p.all() {
		if len(c.Changes) > 0 {
			r.Pending++
		}
	}
	if turn := p.turn(); turn < len(p.Waves) {
		r.Wave = p.Waves[turn].Name
	}
	switch {
	case halted != nil:
		r.Phase = catalogv1.RolloutHalted
		r.Message = fmt.Sprintf("%s was healthy before its change: %s", halted.Name, cmp.Or(halted.Unhealthy, "Crossplane has yet to apply the change"))
	case p.Paused:
		r.Phase = catalogv1.RolloutPaused
	case p.first((*Cluster).onTrial) != nil:
		r.Phase = catalogv1.RolloutProgressing
	case r.Pending > 0:
		r.Phase = catalogv1.RolloutWaiting
	default:
		r.Phase = catalogv1.RolloutComplete
	}
}

func (p *planner) all() iter.Seq[*Cluster] {
	return func(yield func(*Cluster) bool) {
		for i := range p.Clusters {
			if !yield(&p.Clusters[i]) {
				return
			}
		}
	}
}

func (p *planner) first(matches func(*Cluster) bool) *Cluster {
	for c := range p.all() {
		if matches(c) {
			return c
		}
	}
	return nil
}

func (p *planner) wakeAt(t time.Time) {
	if t.After(p.now) && (p.result.Wake.IsZero() || t.Before(p.result.Wake)) {
		p.result.Wake = t
	}
}

func unique(changes []string) []string { return slices.Compact(slices.Sorted(slices.Values(changes))) }

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(change string) bool { return slices.Contains(b, change) })
}
