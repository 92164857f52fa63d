// Package accounting keeps what each namespace has used, by day, cluster and GPU model.
//
// A record holds sums up to a moment, and what has been held since. So it is written
// only when that changes, and time without a provider is still counted.
package accounting

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// Retention is how far back a record goes.
	Retention = 400 * day
	// Others is the cluster under which those that no longer fit in a record are summed.
	Others = "(others)"

	day = 24 * time.Hour
	// maxEntries keeps a record well within what a ConfigMap holds.
	maxEntries = 6000
)

// An Item is one line of an account. Model is empty for nodes without GPUs.
type Item struct {
	Cluster string `json:"cluster"`
	Model   string `json:"model,omitempty"`
}

// Amounts are nodes and GPUs, either as held or multiplied by a time.
type Amounts struct {
	Nodes    float64 `json:"nodes,omitempty"`
	Own      float64 `json:"own,omitempty"`
	Borrowed float64 `json:"borrowed,omitempty"`
}

// Plus adds a multiple of other amounts.
func (a Amounts) Plus(b Amounts, times float64) Amounts {
	return Amounts{a.Nodes + b.Nodes*times, a.Own + b.Own*times, a.Borrowed + b.Borrowed*times}
}

// A Record is one namespace's account.
type Record struct {
	Version int `json:"version"`
	// Until is how far the days are summed.
	Until  time.Time `json:"until"`
	Series []Series  `json:"series"`
}

// A Series is one item's account.
type Series struct {
	Item
	// Held is what it has had since the record's Until.
	Held Amounts `json:"held,omitzero"`
	// Days holds seconds, by the date in UTC.
	Days map[string]Amounts `json:"days"`
}

// Holds reports whether exactly this is being counted.
func (r *Record) Holds(held map[Item]Amounts) bool {
	current := map[Item]Amounts{}
	for _, s := range r.Series {
		if s.Held != (Amounts{}) {
			current[s.Item] = s.Held
		}
	}
	return maps.Equal(current, held)
}

// Set counts what was held up to now, and what is given from now on.
func (r *Record) Set(held map[Item]Amounts, now time.Time) {
	r.Advance(now)
	r.bound()
	for i := range r.Series {
		r.Series[i].Held = Amounts{}
	}
	for item, amounts := range held {
		r.series(item).Held = amounts
	}
	r.Series = slices.DeleteFunc(r.Series, func(s Series) bool { return len(s.Days) == 0 && s.Held == Amounts{} })
	slices.SortFunc(r.Series, func(a, b Series) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Model, b.Model)) })
}

// Advance adds the time up to now to the days, and forgets those past the retention.
func (r *Record) Advance(now time.Time) {
	now, oldest := now.UTC(), now.UTC().Add(-Retention).Truncate(day)
	for from := r.Until; from.Before(now); {
		if from.Before(oldest) {
			from = oldest
		}
		to := from.Truncate(day).Add(day)
		if to.After(now) {
			to = now
		}
		for _, s := range r.Series {
			if date := from.Format(time.DateOnly); s.Held != (Amounts{}) {
				s.Days[date] = s.Days[date].Plus(s.Held, to.Sub(from).Seconds())
			}
		}
		from, r.Until = to, to
	}
	for _, s := range r.Series {
		maps.DeleteFunc(s.Days, func(date string, _ Amounts) bool { return date < oldest.Format(time.DateOnly) })
	}
}

func (r *Record) series(item Item) *Series {
	i := slices.IndexFunc(r.Series, func(s Series) bool { return s.Item == item })
	if i < 0 {
		i, r.Series = len(r.Series), append(r.Series, Series{Item: item, Days: map[string]Amounts{}})
	}
	return &r.Series[i]
}

// bound moves the oldest days to Others until the record is small enough. The
// namespace's totals stay as they are.
func (r *Record) bound() {
	type entry struct {
		date   string
		series int
	}
	var named []entry
	total := 0
	for i, s := range r.Series {
		for date := range s.Days {
			if total++; s.Cluster != Others {
				named = append(named, entry{date, i})
			}
		}
	}
	slices.SortFunc(named, func(a, b entry) int { return cmp.Or(cmp.Compare(a.date, b.date), a.series-b.series) })
	for _, e := range named {
		if total <= maxEntries {
			return
		}
		from := r.Series[e.series]
		others := r.series(Item{Others, from.Model}).Days
		if _, merges := others[e.date]; merges {
			total--
		}
		others[e.date] = others[e.date].Plus(from.Days[e.date], 1)
		delete(from.Days, e.date)
	}
}

// Between sums a series' seconds over the days from one date to another, both included.
func (s Series) Between(from, to time.Time) (sum Amounts) {
	for _, date := range slices.Sorted(maps.Keys(s.Days)) {
		if date >= from.Format(time.DateOnly) && date <= to.Format(time.DateOnly) {
			sum = sum.Plus(s.Days[date], 1)
		}
	}
	return sum
}
