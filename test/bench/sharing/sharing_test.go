// Package sharing_test replays a month of jobs through the autoscaler's planner
// and the sharing planner. Hosts, nodes and jobs are simulated.
package sharing_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/internal/planner/sharing"
	"github.com/skerry-dev/skerry/test/must"
)

const (
	teams, guarantee = 8, 8
	month            = 30 * 24 * time.Hour
	step             = 10 * time.Second

	// bootTime runs from a VM's creation to its GPU driver being up.
	bootTime, shutdownTime = 3 * time.Minute, 30 * time.Second
	// These four are Skerry's defaults.
	notice, minRuntime, loanTerm, scaleDownAfter = 2 * time.Minute, 10 * time.Minute, 4 * time.Hour, 10 * time.Minute
	// A reclaimed job stops at the notice, saves nothing then, and holds its node until the deadline.
	checkpointEvery = 30 * time.Minute
)

var (
	epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	chart = flag.String("chart", "", "Write the results to this SVG file.")
)

// A policy is how the admin has set the host up.
type policy struct {
	name               string
	capped, guaranteed bool
	// oneLine has all teams' groups wait in one line, in the order in which they came.
	oneLine    bool
	minRuntime time.Duration
}

func BenchmarkAMonthOfJobs(b *testing.B) {
	trace, source := loadTrace(b)
	fresh := func() (jobs []*job) {
		for i, s := range trace {
			jobs = append(jobs, &job{submission: s, name: fmt.Sprint("j", i), owning: -1, waited: -1})
		}
		return jobs
	}
	b.Logf("%d jobs from %s", len(trace), source)
	ideal := idealPool(fresh())
	var results []result
	report := func(b *testing.B, r result) {
		results = append(results, r)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(r.used, "GPU-h")
		b.ReportMetric(100*r.used/ideal.used, "%ideal")
		b.ReportMetric(r.wait(0.95).Minutes(), "p95-wait-min")
		b.ReportMetric(r.wait(1).Minutes(), "max-wait-min")
		b.ReportMetric(r.lost, "lost-GPU-h")
	}
	for _, p := range []policy{
		{name: "Static shares", capped: true},
		{name: "First come, first served", oneLine: true},
		{name: "Sharing", guaranteed: true, minRuntime: minRuntime},
		{name: "Sharing, no minRuntime", guaranteed: true},
	} {
		b.Run(p.name, func(b *testing.B) { report(b, replay(b, p, fresh())) })
	}
	b.Run(ideal.name, func(b *testing.B) { report(b, ideal) })
	if *chart != "" {
		must.Succeed(b, os.WriteFile(*chart, draw(results, source), 0o600))
	}
}

// A host has 64 GPUs, and a cluster for each team.
type host struct {
	sharing.Snapshot
	result
	clusters []*cluster
	serial   int
	// due is when the sharing planner runs next.
	due time.Duration
}

func newHost(p policy) *host {
	h := &host{result: result{name: p.name}}
	model := sharing.Model{Guarantees: map[string]int{}, Notice: notice, MinRuntime: p.minRuntime, LoanTerm: loanTerm}
	h.Models, h.Limits = map[string]sharing.Model{"gpu": model}, map[string][]sharing.Limit{}
	for i := range teams {
		name := fmt.Sprint(i)
		h.Hosts = append(h.Hosts, sharing.Host{Name: name, GPUs: sharing.GPUs{"gpu": guarantee}})
		c := &cluster{pool: sharing.Pool{Key: name, Team: name, GPUs: sharing.GPUs{"gpu": 1}}}
		switch h.clusters = append(h.clusters, c); {
		case p.capped:
			h.Limits[name] = []sharing.Limit{{Max: guarantee, Reason: "capped"}}
		case p.guaranteed:
			model.Guarantees[name] = guarantee
		case p.oneLine:
			c.pool.Team = "all"
		}
	}
	return h
}

func replay(t testing.TB, p policy, jobs []*job) result {
	h, next := newHost(p), 0
	for now := time.Duration(0); now < month; now += step {
		for ; next < len(jobs) && jobs[next].at <= now; next++ {
			h.clusters[jobs[next].team].enqueue(jobs[next])
			h.clusters[jobs[next].team].due = now
		}
		for _, c := range h.clusters {
			before := len(c.vms)
			if c.vms = slices.DeleteFunc(c.vms, func(v *vm) bool { return v.Leaving && v.goneAt <= now }); len(c.vms) < before {
				h.due = now
			}
			if c.finish(now) || slices.ContainsFunc(c.vms, func(v *vm) bool { return v.readyAt == now }) || c.due <= now {
				c.schedule(now)
				c.autoscale(t, now)
				h.due = now
			}
		}
		if h.due <= now {
			h.share(now)
		}
	}
	var queues []*queue
	for _, c := range h.clusters {
		queues = append(queues, &c.queue)
	}
	return h.tally(jobs, queues)
}

// share does what the arbiter and the pools do with a plan.
func (h *host) share(now time.Duration) {
	h.Now, h.Pools, h.Machines = epoch.Add(now), h.Pools[:0], h.Machines[:0]
	vms, clusters := map[string]*vm{}, map[string]*cluster{}
	for _, c := range h.clusters {
		h.Pools, clusters[c.pool.Key] = append(h.Pools, c.pool), c
		for _, v := range c.vms {
			h.Machines, vms[v.Key] = append(h.Machines, v.Machine), v
		}
	}
	plan := sharing.Decide(h.Snapshot)
	if h.Waits, h.due = plan.Waits, month; !plan.Wake.IsZero() {
		h.due = plan.Wake.Sub(epoch)
	}
	for _, g := range plan.Grants {
		c := clusters[g.Pool]
		h.serial, c.pool.Since, c.due = h.serial+1, h.Now, now
		c.vms = append(c.vms, &vm{readyAt: now + bootTime, Machine: sharing.Machine{
			Key: fmt.Sprint("n", h.serial), Team: c.pool.Team, Pool: g.Pool, GPUs: c.pool.GPUs, Host: g.Host, Started: h.Now, Unused: true,
		}})
	}
	for _, key := range plan.Releases {
		vms[key].Yielding, clusters[vms[key].Pool].due = h.Now, now
	}
	for _, r := range plan.Reclaims {
		v, c := vms[r.Machine], clusters[vms[r.Machine].Pool]
		v.Leaving, v.Doomed, v.FreedFor, v.goneAt = true, true, r.For, now+shutdownTime
		if c.pool.LastReclaim, c.due = h.Now, now; !v.Unused {
			v.goneAt += notice
		}
		if v.job != nil {
			h.lost += c.interrupt(v.job, now)
		}
	}
}
