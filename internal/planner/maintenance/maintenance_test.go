package maintenance_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
)

func TestAWindowIsOpenFromItsStartForItsDuration(t *testing.T) {
	saturdayNights := infra.Maintenance{Windows: []infra.Window{
		{Cron: "0 23 * * SAT", Duration: metav1.Duration{Duration: 4 * time.Hour}, TimeZone: "Europe/Zurich"},
	}}
	opens := time.Date(2026, time.January, 3, 22, 0, 0, 0, time.UTC)
	for offset, want := range map[time.Duration]bool{-time.Second: false, 0: true, 4*time.Hour - time.Second: true, 4 * time.Hour: false} {
		gate, err := maintenance.At(saturdayNights, opens.Add(offset))
		if err != nil || !gate.HasWindows || gate.AllowsCatalogChanges() != want {
			t.Errorf("%s after it opens: got %+v, %v", offset, gate, err)
		}
		if offset < 0 && !gate.NextOpen.Equal(opens) {
			t.Errorf("it next opens at %s, want %s", gate.NextOpen, opens)
		}
	}
}

func TestWithoutWindowsTheCatalogsChangesWait(t *testing.T) {
	gate, err := maintenance.At(infra.Maintenance{}, time.Unix(0, 0))
	if err != nil || gate.HasWindows || gate.AllowsCatalogChanges() {
		t.Errorf("got %+v, %v", gate, err)
	}
}

func TestASchedulesFaultsAreRefused(t *testing.T) {
	for cron, zone := range map[string]string{"@daily": "", "0 0 30 2 *": "", "61 * * * *": "", "TZ=UTC * * * *": "", "* * * * *": "Local"} {
		if _, err := maintenance.ParseSchedule(cron, zone); err == nil {
			t.Errorf("%q in %q was accepted", cron, zone)
		}
	}
}
