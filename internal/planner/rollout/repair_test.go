package rollout

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
)

func TestMaxUnhealthyDecidesWhetherRepairPauses(t *testing.T) {
	for _, c := range []struct {
		most     string
		failed   int
		repaired bool
	}{{"0%", 1, false}, {"1", 1, true}, {"1", 2, false}, {"39%", 2, false}, {"40%", 2, true}, {"100%", 4, true}} {
		w := settled(t, 5)
		w.pool.MaxUnhealthy = new(intstr.Parse(c.most))
		for _, v := range w.vms[:c.failed] {
			v.fault = hung
		}
		w.run(time.Hour)
		if c.repaired {
			w.expectSteps(Create, c.failed)
		} else {
			w.expectReport(StageLost, "maxUnhealthy is "+c.most)
			w.expectSteps(Retire, 0)
		}
	}
}

func TestTheNetworksOwnTimeoutReplacesStartup(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	s := Snapshot{Pool: Pool{Replicas: 1, Timeouts: testTimeouts}, Reachable: true, Machines: []Machine{
		{Name: "n1", Node: &Node{}, Instance: Instance{ID: "i", State: Running}, Record: Record{JoinedAs: "i"}},
	}}
	s.Pool.Timeouts.Network = 7 * time.Second
	if wake := Plan(s, Memory{}, now).Wake.Sub(now); wake != 7*time.Second {
		t.Errorf("it looks again in %s", wake)
	}
}
