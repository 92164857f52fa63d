// Package hibernation decides when a cluster sleeps, and whether it could wake again.
package hibernation

import (
	"fmt"
	"time"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
)

// A DesiredPower is what a hibernation spec asks for at one moment.
type DesiredPower struct {
	Asleep bool
	// Next is the next scheduled time, or zero if there is none.
	Next time.Time
}

// At returns what spec, in force since the given time, asks for now.
//
// The latest scheduled time that has passed decides, however long ago it was,
// so one that nobody was there to act on is made up for. Times before since do
// not count: an edit of the spec overrides them.
func At(spec infra.Hibernation, since, now time.Time) (DesiredPower, error) {
	alarms, err := parse(spec.Schedules)
	if err != nil || spec.Enabled {
		return DesiredPower{Asleep: spec.Enabled}, err
	}
	var desired DesiredPower
	var latest time.Time
	for _, a := range alarms {
		// When a sleep and a wake fall on the same minute, the wake wins.
		if rang := lastBetween(a, since, now); rang.After(latest) || (rang.Equal(latest) && !a.sleep) {
			latest, desired.Asleep = rang, a.sleep
		}
		if next := a.Next(now); !next.IsZero() && (desired.Next.IsZero() || next.Before(desired.Next)) {
			desired.Next = next
		}
	}
	return desired, nil
}

type alarm struct {
	maintenance.Schedule
	sleep bool
}

func parse(schedules []infra.HibernationSchedule) ([]alarm, error) {
	var alarms []alarm
	for i, s := range schedules {
		for _, field := range []struct{ name, cron string }{{"sleep", s.Sleep}, {"wake", s.Wake}} {
			if field.cron == "" {
				continue
			}
			schedule, err := maintenance.ParseSchedule(field.cron, s.TimeZone)
			if err != nil {
				return nil, fmt.Errorf("hibernation.schedules[%d].%s: %w", i, field.name, err)
			}
			alarms = append(alarms, alarm{schedule, field.name == "sleep"})
		}
	}
	return alarms, nil
}

// lastBetween returns the last time of s after since and up to now, or zero.
// A schedule can only be read forwards, so it bisects for the last start from
// which a time is still found.
func lastBetween(s maintenance.Schedule, since, now time.Time) time.Time {
	ringsAfter := func(t time.Time) bool {
		next := s.Next(t)
		return !next.IsZero() && !next.After(now)
	}
	if !ringsAfter(since) {
		return time.Time{}
	}
	for until := now; until.Sub(since) > time.Second; {
		if middle := since.Add(until.Sub(since) / 2); ringsAfter(middle) {
			since = middle
		} else {
			until = middle
		}
	}
	return s.Next(since)
}
