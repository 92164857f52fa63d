package console

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/gpu"
	"github.com/skerry-dev/skerry/internal/ops"
)

// colours is how many classes c0, c1, ... the style sheet has.
const colours = 8

// A palette gives each name a colour. The first are the easiest to tell apart.
type palette map[string]string

func paletteOf(names []string) palette {
	p := palette{}
	for i, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		p[name] = fmt.Sprint("c", i%colours)
	}
	return p
}

type gpuPage struct {
	Models                                    []gpuModel
	Queue                                     []waiter
	Reservations                              []catalogv1.GPUReservation
	Colours                                   palette
	Total, Used, Free, Queued, Borrowed, Idle int64
	// Unread names the hosts that did not answer.
	Unread error
}

type gpuModel struct {
	ops.GPUMap
	// Others is what other teams hold, of which a team knows only the number.
	Others int64
}

type waiter struct {
	gpu.Waiter
	Model string
}

func showGPUs(v *visit) (*page, error) {
	if v.teamless() {
		return askForTeam(), nil
	}
	maps, err := v.host.MapGPUs(v.Context(), v.Team)
	if err != nil && len(maps) == 0 {
		return nil, err
	}
	g := gpuPage{Unread: err}
	var teams []string
	for _, m := range maps {
		model := gpuModel{m, m.Used}
		for _, team := range m.Teams {
			teams, model.Others = append(teams, team.Namespace), max(model.Others-team.Used, 0)
			g.Used, g.Queued, g.Borrowed, g.Idle = g.Used+team.Used, g.Queued+team.Queued, g.Borrowed+team.Borrowed, g.Idle+team.Idle
		}
		for _, w := range m.Line {
			g.Queue = append(g.Queue, waiter{w, m.Model})
		}
		g.Models, g.Total, g.Free = append(g.Models, model), g.Total+m.Total, g.Free+m.Free
	}

	reservations := &catalogv1.GPUReservationList{}
	if err := v.host.List(v.Context(), reservations); err != nil && !meta.IsNoMatchError(err) {
		return nil, err
	}
	g.Reservations = slices.DeleteFunc(reservations.Items, func(r catalogv1.GPUReservation) bool { return r.Spec.Namespace != cmp.Or(v.Team, r.Spec.Namespace) })
	slices.SortStableFunc(g.Reservations, func(a, b catalogv1.GPUReservation) int { return a.Spec.Start.Compare(b.Spec.Start.Time) })
	g.Colours = paletteOf(teams)
	return &page{template: "gpus", Title: "GPUs", Section: "gpus", Data: g, Live: true}, nil
}
