package retention

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
	"github.com/skerry-dev/skerry/test/must"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func taken(day int, phase v1alpha1.OperationPhase) v1alpha1.ClusterBackup {
	return v1alpha1.ClusterBackup{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(day)}, Status: v1alpha1.ClusterBackupStatus{
		Phase: phase, Scheduled: true, Taken: &metav1.Time{Time: epoch.AddDate(0, 0, day)}, Cluster: v1alpha1.BackedUpCluster{ControlPlane: "shop", UID: "now"},
	}}
}

func TestPruningKeepsTheLatestGoodBackupsAndAllThatAreNotItsOwn(t *testing.T) {
	for seed := range uint64(300) {
		dice := rand.New(rand.NewPCG(seed, 0))
		keep := 1 + dice.IntN(4)
		var all []v1alpha1.ClusterBackup
		var good, others []string
		for day := range 40 {
			b := taken(day, v1alpha1.PhaseCompleted)
			switch dice.IntN(8) {
			case 0, 1:
				b.Status.Phase = v1alpha1.PhaseFailed
			case 2:
				b.Spec.Rehearse, b.Status.Rehearsal.Phase = true, v1alpha1.PhaseFailed
			case 3:
				b.Status.Scheduled, others = false, append(others, b.Name)
			case 4:
				b.Status.Cluster.UID, others = "earlier", append(others, b.Name)
			case 5:
				b.Status.Cluster.ControlPlane, others = "clone", append(others, b.Name)
			default:
				good = append(good, b.Name)
			}
			all = append(all, b)
			expired := Of(all, "shop", "now").Expired(keep)
			all = slices.DeleteFunc(all, func(b v1alpha1.ClusterBackup) bool { return slices.Contains(expired, b.Name) })

			for i, name := range slices.Concat(good, others) {
				exists := slices.ContainsFunc(all, func(b v1alpha1.ClusterBackup) bool { return b.Name == name })
				if want := i >= len(good)-keep; exists != want {
					t.Fatalf("seed %d, day %d: backup %s exists: %v, want %v", seed, day, name, exists, want)
				}
			}
		}
	}
}

func TestABackupReplacesAnOlderOneOnlyAfterItsRehearsal(t *testing.T) {
	latest := taken(2, v1alpha1.PhaseCompleted)
	latest.Spec.Rehearse = true
	if expired := Of([]v1alpha1.ClusterBackup{taken(1, v1alpha1.PhaseCompleted), latest}, "shop", "now").Expired(1); len(expired) > 0 {
		t.Errorf("%v have expired", expired)
	}
}

func TestTheNextBackupFollowsTheLastTry(t *testing.T) {
	nightly, err := maintenance.ParseSchedule("0 3 * * *", "")
	must.Succeed(t, err)
	manual := taken(9, v1alpha1.PhaseCompleted)
	manual.Status.Scheduled = false
	history := Of([]v1alpha1.ClusterBackup{taken(1, v1alpha1.PhaseCompleted), taken(5, v1alpha1.PhaseFailed), manual}, "shop", "now")
	if got, want := history.Next(nightly, epoch), epoch.AddDate(0, 0, 5).Add(3*time.Hour); !got.Equal(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
