package upgrade

import (
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var offered = map[string]string{
	"v1.30": "v1.30.14", "v1.31": "v1.31.14", "v1.32": "v1.32.12",
	"v1.33": "v1.33.8", "v1.34": "v1.34.4", "v1.35": "v1.35.1",
}

func running(version, target string) Snapshot {
	return Snapshot{Target: target, Offered: offered, ControlPlane: version, Settled: true, Nodes: version, Kubelets: []string{version}}
}

func with(s Snapshot, change func(*Snapshot)) Snapshot {
	change(&s)
	return s
}

func TestPathVisitsEveryMinorAndReplacesNodesSeldom(t *testing.T) {
	for name, tc := range map[string]struct {
		from Snapshot
		want []Step
	}{
		"nothing to do": {from: running("v1.34.4", "v1.34")},
		"three minors replace the nodes once": {
			running("v1.32.12", "v1.35"),
			[]Step{{ControlPlane, "v1.33.8"}, {ControlPlane, "v1.34.4"}, {ControlPlane, "v1.35.1"}, {Nodes, "v1.35.1"}},
		},
		"five minors replace them twice": {
			running("v1.30.14", "v1.35"),
			[]Step{
				{ControlPlane, "v1.31.14"}, {ControlPlane, "v1.32.12"}, {ControlPlane, "v1.33.8"}, {Nodes, "v1.33.8"},
				{ControlPlane, "v1.34.4"}, {ControlPlane, "v1.35.1"}, {Nodes, "v1.35.1"},
			},
		},
		"a patch outside maintenance waits": {from: running("v1.34.1", "v1.34")},
		"a patch within maintenance": {
			with(running("v1.34.1", "v1.34"), func(s *Snapshot) { s.TakePatch = true }),
			[]Step{{ControlPlane, "v1.34.4"}, {Nodes, "v1.34.4"}},
		},
		"an older patch is never taken": {from: with(running("v1.34.10", "v1.34"), func(s *Snapshot) { s.TakePatch = true })},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := Path(tc.from)
			if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
				t.Errorf("error %v, steps (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestNextHoldsWhatRunsWhenItCannotGoOn(t *testing.T) {
	for name, tc := range map[string]struct {
		from Snapshot
		want Stage
	}{
		"a downgrade":                  {running("v1.33.8", "v1.32"), Refused},
		"a gap in the Catalog":         {with(running("v1.32.12", "v1.35"), func(s *Snapshot) { s.Offered = map[string]string{"v1.33": "v1.33.8", "v1.35": "v1.35.1"} }), Refused},
		"a minor that left the offer":  {with(running("v1.32.12", "v1.32"), func(s *Snapshot) { s.Offered = nil }), Done},
		"pods that are still rolling":  {with(running("v1.33.8", "v1.35"), func(s *Snapshot) { s.Settled = false }), Rolling},
		"a pod down with no upgrade":   {with(running("v1.33.8", "v1.33"), func(s *Snapshot) { s.Settled = false }), Done},
		"one straggler of an old pool": {with(running("v1.33.8", "v1.34"), func(s *Snapshot) { s.Kubelets = []string{"v1.33.8", "v1.30.14"} }), WaitingForNodes},
		"a VM of unknown version":      {with(running("v1.33.8", "v1.34"), func(s *Snapshot) { s.Kubelets = []string{""} }), WaitingForNodes},
	} {
		t.Run(name, func(t *testing.T) {
			want := Decision{ControlPlane: tc.from.ControlPlane, Nodes: tc.from.Nodes, Stage: tc.want}
			if diff := cmp.Diff(want, Next(tc.from), cmpopts.IgnoreFields(Decision{}, "Message")); diff != "" {
				t.Errorf("decision (-want +got):\n%s", diff)
			}
		})
	}
}

// Kamaji, the pools and the user act in random order.
func TestKubeletsStayWithinSkewInEveryHistory(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		start := name(30 + random.UintN(6))
		s := running(offered[start], start)
		s.Kubelets = []string{s.Nodes, s.Nodes, s.Nodes}
		oldestServer := s.ControlPlane

		for step := range 600 {
			switch random.IntN(4) {
			case 0:
				d := Next(s)
				if d.ControlPlane != s.ControlPlane {
					if !s.Settled || minor(d.ControlPlane) != minor(s.ControlPlane)+1 {
						t.Fatalf("seed %d: stepped to %s from %+v", seed, d.ControlPlane, s)
					}
					s.Settled = false
				}
				s.ControlPlane, s.Nodes = d.ControlPlane, d.Nodes
			case 1:
				s.Settled, oldestServer = true, s.ControlPlane
			case 2:
				s.Kubelets[random.IntN(len(s.Kubelets))] = s.Nodes
			case 3:
				if step < 50 && minor(s.Target) < 35 {
					s.Target = name(minor(s.Target) + random.UintN(2))
				}
			}
			for _, kubelet := range s.Kubelets {
				if minor(kubelet) > minor(oldestServer) || minor(s.ControlPlane)-minor(kubelet) > MaxKubeletSkew {
					t.Fatalf("seed %d: kubelet %s under API servers %s to %s", seed, kubelet, oldestServer, s.ControlPlane)
				}
			}
		}
		if want := offered[s.Target]; s.ControlPlane != want || s.Nodes != want {
			t.Fatalf("seed %d: ended at %+v; want %s", seed, s, want)
		}
	}
}
