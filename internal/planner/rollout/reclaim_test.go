package rollout

import (
	"slices"
	"testing"
	"time"
)

func TestAReclaimedNodeGoesOnTimeWhateverItsTenantDoes(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	busy := Node{Ready: true, Cordoned: true, Pods: []string{"default/train"}, Jobs: []string{"default/train"}}
	for name, c := range map[string]struct {
		node  *Node
		left  time.Duration
		mode  Mode
		want  []Action
		wakes time.Duration
	}{
		"budgets hold during the notice":   {node: &busy, left: time.Second, want: []Action{Drain}, wakes: time.Second},
		"and no longer":                    {node: &busy, want: []Action{Stop}},
		"nor do pods that do not stop":     {node: &busy, left: -StopGrace, want: []Action{Delete}},
		"or volumes that do not detach":    {node: &Node{Ready: true, Cordoned: true, HasVolumes: true}, left: -StopGrace, want: []Action{Delete}},
		"an empty node does not wait":      {node: &Node{Ready: true, Cordoned: true}, left: time.Hour, want: []Action{Delete}},
		"an API that is down gets notice":  {left: time.Minute, wakes: time.Minute},
		"and no more":                      {want: []Action{Delete}},
		"hibernation gives it no new time": {node: &busy, left: time.Second, mode: Hibernate, want: []Action{Drain}},
	} {
		m := Machine{Name: "n1", Node: c.node, Instance: Instance{ID: "i", State: Running}}
		m.Record = Record{JoinedAs: "i", Proven: true, Retirement: &Retirement{Reason: Reclaimed, At: now.Add(-time.Hour), Deadline: now.Add(c.left)}}
		plan := Plan(Snapshot{Pool: Pool{Mode: c.mode, WaitForJobs: 24 * time.Hour, Timeouts: testTimeouts}, Machines: []Machine{m}, Reachable: c.node != nil}, Memory{}, now)
		if got := actions(plan); !slices.Equal(got, c.want) || c.wakes > 0 && plan.Wake.Sub(now) != c.wakes {
			t.Errorf("%s: got %v, and a wake in %s", name, got, plan.Wake.Sub(now))
		}
	}
}

func TestAReplacedNodeWaitsForItsJobsAndThenHasItsWholeDrain(t *testing.T) {
	retired := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for after, want := range map[time.Duration]Action{59 * time.Minute: Cordon, time.Hour: Drain, 61 * time.Minute: Delete} {
		m := Machine{Name: "n1", Node: &Node{Ready: true, Pods: []string{"default/train"}, Jobs: []string{"default/train"}}, Instance: Instance{ID: "i", State: Running}}
		m.Record = Record{JoinedAs: "i", Proven: true, Retirement: &Retirement{Reason: Replaced, At: retired}}
		s := Snapshot{Pool: Pool{WaitForJobs: time.Hour, DrainTimeout: time.Minute, Timeouts: testTimeouts}, Machines: []Machine{m}, Reachable: true}
		if got := actions(Plan(s, Memory{}, retired.Add(after))); !slices.Equal(got, []Action{want}) {
			t.Errorf("after %s: got %v, want %s", after, got, want)
		}
	}
}

func actions(plan Result) (all []Action) {
	for _, step := range plan.Steps {
		all = append(all, step.Action)
	}
	return all
}
