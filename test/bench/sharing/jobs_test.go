package sharing_test

import (
	"slices"
	"time"
)

// A job runs on one node for each of its GPUs.
type job struct {
	submission
	name string
	// done is its work up to when it last started.
	done    time.Duration
	started time.Duration
	nodes   []*vm

	// owning is since when it has waited within its team's guarantee, or -1.
	owning time.Duration
	// waited is the longest that it has, or -1 if it never was within.
	waited time.Duration
}

// A result is one policy's month.
type result struct {
	name string
	// used counts only work that was kept. Both are in GPU hours.
	used, lost float64
	// waits are those of the jobs that waited within their guarantee, sorted.
	waits []time.Duration
}

func (r result) wait(quantile float64) time.Duration {
	return r.waits[int(quantile*float64(len(r.waits)-1))]
}

// A queue is one team's jobs, whatever runs them.
type queue struct {
	waiting, running []*job
}

// noteWaits times the jobs that fit in the guarantee beside those that run and those ahead.
func (q *queue) noteWaits(now time.Duration) {
	demand := 0
	for _, j := range q.running {
		demand += j.gpus
	}
	for _, j := range q.waiting {
		if demand += j.gpus; demand > guarantee {
			j.stopWaiting(now)
		} else if j.owning < 0 {
			j.owning = now
		}
	}
}

func (j *job) stopWaiting(now time.Duration) {
	if j.owning >= 0 {
		j.waited, j.owning = max(j.waited, now-j.owning), -1
	}
}

// enqueue keeps single pods ahead of gangs, as a cluster's scheduler does.
func (q *queue) enqueue(j *job) {
	i := slices.IndexFunc(q.waiting, func(o *job) bool { return j.gpus == 1 && o.gpus > 1 || o.at > j.at && min(o.gpus, 2) == min(j.gpus, 2) })
	if i < 0 {
		i = len(q.waiting)
	}
	q.waiting = slices.Insert(q.waiting, i, j)
}

func (q *queue) start(j *job, now time.Duration) {
	j.stopWaiting(now)
	j.started = now
	q.waiting, q.running = slices.DeleteFunc(q.waiting, func(o *job) bool { return o == j }), append(q.running, j)
}

// finish ends the jobs that have done their work, and reports whether there was one.
func (q *queue) finish(now time.Duration) bool {
	before := len(q.running)
	q.running = slices.DeleteFunc(q.running, func(j *job) bool {
		if j.done+now-j.started < j.runs {
			return false
		}
		j.done = j.runs
		j.vacate()
		return true
	})
	return len(q.running) < before
}

// interrupt puts a job back in the queue, and returns the GPU hours since its last checkpoint.
func (q *queue) interrupt(j *job, now time.Duration) float64 {
	ran := now - j.started
	j.done += ran.Truncate(checkpointEvery)
	j.vacate()
	q.running = slices.DeleteFunc(q.running, func(o *job) bool { return o == j })
	q.enqueue(j)
	return (ran % checkpointEvery).Hours() * float64(j.gpus)
}

func (j *job) vacate() {
	for _, v := range j.nodes {
		v.job = nil
	}
	j.nodes = nil
}

// tally closes a month.
func (r result) tally(jobs []*job, queues []*queue) result {
	for _, q := range queues {
		for _, j := range q.running {
			j.done += month - j.started
		}
	}
	for _, j := range jobs {
		r.used += min(j.done, j.runs).Hours() * float64(j.gpus)
		if j.stopWaiting(month); j.waited >= 0 {
			r.waits = append(r.waits, j.waited)
		}
	}
	slices.Sort(r.waits)
	return r
}

// idealPool runs all teams' jobs on one pool in which a GPU changes hands at
// once. They start in order, and a small one may pass one that does not fit.
func idealPool(jobs []*job) result {
	queues, next, waiting := make([]*queue, teams), 0, []*job(nil)
	for i := range queues {
		queues[i] = &queue{}
	}
	for now := time.Duration(0); now < month; now += step {
		changed, free := false, teams*guarantee
		for ; next < len(jobs) && jobs[next].at <= now; next++ {
			queues[jobs[next].team].enqueue(jobs[next])
			changed, waiting = true, append(waiting, jobs[next])
		}
		for _, q := range queues {
			changed = q.finish(now) || changed
			for _, j := range q.running {
				free -= j.gpus
			}
		}
		if !changed {
			continue
		}
		for _, q := range queues {
			q.noteWaits(now)
		}
		waiting = slices.DeleteFunc(waiting, func(j *job) bool {
			if j.gpus > free {
				return false
			}
			free -= j.gpus
			queues[j.team].start(j, now)
			return true
		})
		for _, q := range queues {
			q.noteWaits(now)
		}
	}
	return result{name: "Ideal pool"}.tally(jobs, queues)
}
