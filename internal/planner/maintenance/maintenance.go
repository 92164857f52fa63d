// Package maintenance says when recurring times fall, and when a disruptive
// change may start.
package maintenance

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The images hold no zone files.

	"github.com/robfig/cron/v3"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

// A Schedule is a recurring time.
type Schedule interface {
	// Next returns the first occurrence after t.
	Next(t time.Time) time.Time
}

// ParseSchedule reads a five-field cron expression in a time zone, by default UTC.
func ParseSchedule(expression, timeZone string) (Schedule, error) {
	zone, err := time.LoadLocation(timeZone)
	if err != nil || timeZone == "Local" {
		return nil, fmt.Errorf("unknown timeZone %q: use an IANA name, such as Europe/Zurich", timeZone)
	}
	const remedy = `use five fields, such as "0 2 * * SAT"`
	if len(strings.Fields(expression)) != 5 || strings.Contains(expression, "=") {
		return nil, fmt.Errorf("invalid cron expression %q: %s", expression, remedy)
	}
	parsed, err := cron.ParseStandard("CRON_TZ=" + zone.String() + " " + expression)
	if err != nil {
		return nil, fmt.Errorf("invalid cron expression %q (%w): %s", expression, err, remedy)
	}
	if parsed.Next(time.Unix(0, 0)).IsZero() {
		return nil, fmt.Errorf("cron expression %q never comes round: check its day and month", expression)
	}
	return parsed, nil
}

// A Gate is the state of a cluster's windows at one moment.
type Gate struct {
	// HasWindows is false when none are set.
	HasWindows bool
	// Open is true inside a window.
	Open bool
	// NextOpen is when the next window opens. It is zero without windows.
	NextOpen time.Time
}

// At returns the state of the windows at now.
func At(m infra.Maintenance, now time.Time) (Gate, error) {
	gate := Gate{HasWindows: len(m.Windows) > 0}
	for i, window := range m.Windows {
		schedule, err := ParseSchedule(window.Cron, window.TimeZone)
		if err != nil {
			return Gate{}, fmt.Errorf("maintenance.windows[%d]: %w", i, err)
		}
		if !schedule.Next(now.Add(-window.Duration.Duration)).After(now) {
			gate.Open = true
		}
		if next := schedule.Next(now); gate.NextOpen.IsZero() || next.Before(gate.NextOpen) {
			gate.NextOpen = next
		}
	}
	return gate, nil
}

// AllowsCatalogChanges reports whether the Catalog's new patch versions and
// images may be taken up without a refresh.
func (g Gate) AllowsCatalogChanges() bool { return g.Open }
