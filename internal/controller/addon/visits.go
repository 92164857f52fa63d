package addon

import "sync"

// visitsAtOnce is how many workers one target may occupy. Without it, a cluster
// with many Addons and an API that hangs would take them all.
const visitsAtOnce = 2

// visits counts the reconciles that are reading each target.
type visits struct {
	mu      sync.Mutex
	targets map[address]*visited
}

type visited struct {
	inside int
	// turnedAway are called when a visit ends.
	turnedAway map[any]func()
}

// enter returns the function that ends the visit. If the target is busy it
// returns nil, and calls retry once that may have changed.
func (v *visits) enter(to address, visitor any, retry func()) (leave func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.targets == nil {
		v.targets = map[address]*visited{}
	}
	t := v.targets[to]
	if t == nil {
		t = &visited{turnedAway: map[any]func(){}}
		v.targets[to] = t
	}
	if t.inside >= visitsAtOnce {
		t.turnedAway[visitor] = retry
		return nil
	}
	t.inside++
	return func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		for _, retry := range t.turnedAway {
			retry()
		}
		clear(t.turnedAway)
		if t.inside--; t.inside == 0 {
			delete(v.targets, to)
		}
	}
}
