package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/ops"
	"github.com/skerry-dev/skerry/internal/ops/doctor"
	"github.com/skerry-dev/skerry/internal/planner/waves"
)

type fleetPage struct {
	Rollout   ops.Rollout
	Waves     []wave
	ManagedBy string
	Versions  []versionRow
	// Clusters are in the order of their last backups, the oldest first.
	Clusters []*cluster
}

type wave struct {
	waves.Wave
	Members []member
	Done    int
}

type member struct{ Name, Path, State, Detail string }

type versionRow struct {
	Version  string
	Offer    ops.MenuVersion
	Clusters int
}

func showFleet(v *visit) (*page, error) {
	rollout, rolloutErr := v.host.Rollout(v.Context(), time.Now())
	clusters, clustersErr := v.clusters()
	menu, menuErr := v.host.Menu(v.Context())
	site := &catalogv1.Catalog{}
	if err := cmp.Or(rolloutErr, clustersErr, menuErr, client.IgnoreNotFound(v.host.Get(v.Context(), client.ObjectKey{Name: catalogv1.Name}, site))); err != nil {
		return nil, err
	}
	backedUp := func(c *cluster) (at time.Time) {
		if c.Status.LastBackup != nil {
			at = c.Status.LastBackup.Time
		}
		return at
	}
	slices.SortStableFunc(clusters, func(a, b *cluster) int { return backedUp(a).Compare(backedUp(b)) })
	f := fleetPage{rollout, wavesOf(rollout.Snapshot), ops.ManagedBy(site), versionsOf(clusters, menu), clusters}
	return &page{template: "fleet", Title: "Fleet", Section: "fleet", Data: f, Live: true}, nil
}

func wavesOf(s waves.Snapshot) []wave {
	all := make([]wave, len(s.Waves))
	for i := range all {
		all[i].Wave = s.Waves[i]
	}
	for _, c := range s.Clusters {
		team, name, _ := strings.Cut(c.Name, "/")
		m, trial := member{Name: c.Name, Path: clusterPath(team, "", name)}, c.Record.Trial
		switch {
		case trial != nil && trial.Failed:
			m.State, m.Detail = "Halted", c.Unhealthy
		case trial != nil && !trial.Blind && !trial.Soaked:
			if m.State, m.Detail = "Soaking", strings.Join(trial.Changes, "; "); trial.Healthy.IsZero() {
				m.State = "Changing"
			}
		case len(c.Changes) > 0:
			m.State, m.Detail = "Waiting", strings.Join(c.Changes, "; ")
		default:
			m.State = "Up to date"
			all[c.Wave].Done++
		}
		all[c.Wave].Members = append(all[c.Wave].Members, m)
	}
	return all
}

func versionsOf(clusters []*cluster, menu ops.Menu) (rows []versionRow) {
	counts := map[string]int{}
	for _, c := range clusters {
		if c.Status.Version != "" {
			counts[c.Status.Version]++
		}
	}
	for _, version := range slices.Backward(slices.Sorted(maps.Keys(counts))) {
		row := versionRow{Version: version, Clusters: counts[version]}
		if i := slices.IndexFunc(menu.Versions, func(m ops.MenuVersion) bool { return m.Name == catalog.Minor(version) }); i >= 0 {
			row.Offer = menu.Versions[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func pauseRollout(v *visit) (*page, error) {
	return &page{redirect: "/fleet"}, v.host.PauseRollout(v.Context(), v.FormValue("paused") == "true")
}

// showDoctor answers at once, and sends its findings when it has them. It reads too much to watch it all.
func showDoctor(v *visit) (*page, error) {
	var data struct {
		Findings []doctor.Finding
		Unread   error
	}
	if reads, streaming := v.host.WithWatch.(*watcher); streaming {
		host := v.host.In("")
		host.WithWatch = reads.WithWatch
		data.Findings, data.Unread = host.Examine(v.Context(), "")
		urgency := func(f doctor.Finding) int {
			return slices.Index([]doctor.Level{doctor.Failed, doctor.Warning, doctor.Skipped, doctor.OK}, f.Level)
		}
		slices.SortStableFunc(data.Findings, func(a, b doctor.Finding) int { return urgency(a) - urgency(b) })
	}
	return &page{template: "doctor", Title: "Doctor", Section: "doctor", Data: data, Live: true, refresh: 50 * time.Second}, nil
}
