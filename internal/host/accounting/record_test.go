package accounting

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/test/must"
)

var evening = time.Date(2026, 3, 31, 22, 0, 0, 0, time.UTC)

// This is what version 1 stores. Every later release must read it.
const recorded = `{"version":1,"until":"2026-04-01T01:00:00Z","series":[{"cluster":"train","model":"a","held":{"nodes":1,"own":2},` +
	`"days":{"2026-03-31":{"nodes":14400,"own":14400,"borrowed":14400},"2026-04-01":{"nodes":7200,"own":7200,"borrowed":7200}}}]}`

func TestUsageIsSplitByDayAndGoesOnWithoutAWrite(t *testing.T) {
	item, written := Item{"train", "a"}, Record{Version: version}
	written.Set(map[Item]Amounts{item: {Nodes: 2, Own: 2, Borrowed: 2}}, evening)
	written.Set(map[Item]Amounts{item: {Nodes: 1, Own: 2}}, evening.Add(3*time.Hour))
	if encoded, _ := json.Marshal(written); string(encoded) != recorded {
		t.Errorf("it is stored as %s", encoded)
	}

	var read Record
	must.Succeed(t, json.Unmarshal([]byte(recorded), &read))
	read.Advance(evening.Add(50 * time.Hour))
	first := evening.Add(2 * time.Hour)
	if got, want := read.Series[0].Between(first, first), (Amounts{Nodes: 25 * 3600, Own: 48 * 3600, Borrowed: 2 * 3600}); got != want {
		t.Errorf("the first of April has %+v, want %+v", got, want)
	}
	if !read.Holds(map[Item]Amounts{item: {Nodes: 1, Own: 2}}) || read.Holds(nil) {
		t.Errorf("it holds %+v", read.Series[0].Held)
	}
}

func TestAClockThatStepsBackCountsNothingTwice(t *testing.T) {
	var r Record
	held := map[Item]Amounts{{Cluster: "web"}: {Nodes: 1}}
	for _, minutes := range []time.Duration{0, 10, 5, 20} {
		r.Set(held, evening.Add(minutes*time.Minute))
	}
	if got := r.Series[0].Between(evening, evening).Nodes; got != 20*60 {
		t.Errorf("twenty minutes count as %v seconds", got)
	}
}

func TestARecordStaysSmallAndKeepsItsTotals(t *testing.T) {
	const clusters, days = 40, 500
	var r Record
	now := evening.Truncate(day)
	for week := 0; week*7 <= days; week++ {
		held := map[Item]Amounts{}
		for i := range clusters {
			held[Item{fmt.Sprint(strings.Repeat("x", 55), week, "-", i), "nvidia.com/GA100_A100_SXM4_80GB"}] = Amounts{1, 1.0 / 3, 2.0 / 3}
		}
		now = now.Add(7 * day)
		r.Set(held, now)
	}
	var sum Amounts
	for _, s := range r.Series {
		sum = sum.Plus(s.Between(time.Time{}, now), 1)
	}
	if want := clusters * Retention.Seconds(); math.Abs(sum.Nodes-want) > 1 || math.Abs(sum.Own+sum.Borrowed-want) > 1 {
		t.Errorf("the totals are %+v, want %v", sum, want)
	}
	if encoded, _ := json.Marshal(r); len(encoded) > 800<<10 {
		t.Errorf("it takes %d bytes", len(encoded))
	}
}
