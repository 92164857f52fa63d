package sharing

import (
	"slices"
	"time"
)

// rights are what a request may take beyond free GPUs.
type rights struct {
	// freeing are those of machines that are going, and idle those of machines
	// that would go if asked.
	freeing, idle bool
	// cause, if set, allows reclaims.
	cause Cause
	// fairer allows only those that leave the victim borrowing no less than the claimant.
	fairer bool
	// wait allows machines that cannot be reclaimed yet. None is touched until all can.
	wait bool
	// notBefore delays every reclaim.
	notBefore time.Time
}

// An outcome is where a request's nodes go, and who makes way.
type outcome struct {
	hosts   []*host
	victims []victim
	// waits is true unless all its GPUs are free now.
	waits bool
	// readyAt is when the victims may be touched.
	readyAt time.Time
}

// try finds a host for each node of a request, and takes its GPUs there. If one
// finds none, it takes nothing and returns nil.
func (p *planner) try(r *request, allowed rights) *outcome {
	found := &outcome{}
	for _, l := range r.nodes {
		h := bestFit(l, allowed.freeing, allowed.wait)
		if h == nil && (allowed.idle || allowed.cause != "") {
			h = p.makeRoom(r, l, allowed, found)
		}
		if h == nil {
			for _, undo := range slices.Backward(p.undo) {
				undo()
			}
			p.undo = nil
			return nil
		}
		p.take(h, l, found)
	}
	// What is kept for later must not pass for GPUs that are on their way.
	if found.readyAt.After(p.now) {
		for _, h := range found.hosts {
			h.freeAt = later(h.freeAt, found.readyAt)
		}
	}
	return found
}

// bestFit returns the host on which a node leaves the fewest GPUs over, which
// keeps whole hosts free for large nodes.
func bestFit(l *pool, freeing, wait bool) *host {
	var (
		best      *host
		bestScore [3]int
	)
	for _, h := range l.hosts {
		score := [3]int{}
		if !covers(h.free, nil, l.size) {
			if score[1] = 1; !freeing || !wait && !h.freeAt.IsZero() || !covers(h.free, h.freeing, l.size) {
				continue
			}
		}
		// A pool stays with what was reclaimed for it, and off what was for others.
		switch {
		case l.earmarked == 0:
		case slices.Contains(l.earmarkedHosts, h):
			score[0] = -1
		case h.earmarked:
			score[0] = 1
		}
		score[2] = h.free[l.gpus[0].of] + h.freeing[l.gpus[0].of]
		if best == nil || slices.Compare(score[:], bestScore[:]) < 0 {
			best, bestScore = h, score
		}
	}
	return best
}

func covers(free, freeing sums, size []amount) bool {
	for _, a := range size {
		has := free[a.of]
		if freeing != nil {
			has += freeing[a.of]
		}
		if has < a.n {
			return false
		}
	}
	return true
}

// take gives one node its place. A node that has to wait anyway takes what is
// being freed first, and leaves what is free to those that can start now.
func (p *planner) take(h *host, l *pool, found *outcome) {
	// What has just come free here may have been reclaimed for an earlier request.
	waits := !covers(h.free, nil, l.size) || l.earmarked > 0 && h.earmarked && h.freeing[l.gpus[0].of] > 0
	for _, a := range l.size {
		fromFreeing := 0
		if waits {
			fromFreeing = min(a.n, h.freeing[a.of])
		}
		p.change(&h.freeing[a.of], -fromFreeing)
		p.change(&h.free[a.of], fromFreeing-a.n)
	}
	if waits {
		found.waits, found.readyAt = true, later(found.readyAt, h.freeAt)
	}
	found.hosts = append(found.hosts, h)
}

func (p *planner) change(n *int, by int) {
	if by != 0 {
		*n += by
		p.undo = append(p.undo, func() { *n -= by })
	}
}
