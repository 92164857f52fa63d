package ops

import (
	"strings"
	"testing"
	"time"

	"github.com/skerry-dev/skerry/test/must"
)

func TestThePeriodOfUsage(t *testing.T) {
	now := time.Date(2027, 3, 15, 8, 0, 0, 0, time.UTC)
	for _, c := range []struct{ from, to, want string }{
		{"", "", "2027-03-01 2027-03-15"},
		{"", "2027-01-31", "2027-01-01 2027-01-31"},
		{"2026-12-24", "", "2026-12-24 2027-03-15"},
		{"1.3.2027", "", `--from is "1.3.2027": write a date`},
		{"", "2027-02-30", `--to is "2027-02-30": write a date`},
		{"2027-04-01", "", "--from is after --to"},
	} {
		p, err := ParsePeriod("--from", c.from, "--to", c.to, now)
		got := p.From.Format(time.DateOnly) + " " + p.To.Format(time.DateOnly)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("from %q to %q gives %q, want %q", c.from, c.to, got, c.want)
		}
	}
}

func TestNamesStayTextInCSV(t *testing.T) {
	var out strings.Builder
	must.Succeed(t, WriteUsageCSV(&out, []UsageRow{{"ml", "train", `=SUM(1,"2")`, 1.5, 3, 2, 1}}))
	if want := "namespace,cluster,model,node_hours,gpu_hours,own_gpu_hours,borrowed_gpu_hours\n" + `ml,train,"'=SUM(1,""2"")",1.5,3,2,1` + "\n"; out.String() != want {
		t.Errorf("got %s", &out)
	}
}
