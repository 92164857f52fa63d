package rollout

import (
	"maps"
	"testing"
	"time"
)

func TestAMigrationThatNeverEndsHoldsAHostDrainOnlyForItsTimeout(t *testing.T) {
	w := settled(t, 2)
	w.vms[0].Instance.Migrating = true
	w.run(testTimeouts.Migration)
	w.expectSteps(Retire, 0)
	w.run(2 * tick)
	w.expectSteps(Retire, 1)
	w.converge()
	w.expectSteps(Create, 1)
}

func TestAVMThatWouldLoseItsAddressIsReplacedInsteadOfMigrated(t *testing.T) {
	w := settled(t, 2)
	w.pool.NoMigration, w.vms[0].Instance.Migrating = true, true
	w.step()
	w.expectSteps(Retire, 1)
	w.converge()
}

func TestANodeThatAMigrationCutOffIsReplacedAtOnce(t *testing.T) {
	w := settled(t, 1)
	lost := w.vms[0]
	lost.fault, lost.Node.Ready, lost.Node.LostInMigration = hung, false, true
	w.run(2 * tick)
	w.expectSteps(Retire, 1)
	w.converge()
}

func TestADeadHostsNodesAreReplacedButKeptUntilItIsFenced(t *testing.T) {
	w := settled(t, 3)
	// Most of the group fails at once, which pauses repair unless the cause is known.
	stranded := w.vms[:2:2]
	for _, v := range stranded {
		v.fault, v.Node.Ready, v.Instance.DownHost = hung, false, "metal-1"
	}
	w.run(time.Hour)
	w.expectReport(StageLeaving, "metal-1 is down, and its Node and volumes are held")
	// Sweeping a Node would start its StatefulSets' pods a second time.
	if w.expectSteps(Sweep, 0); w.working() != 3 {
		w.fail("%d nodes work, want 3", w.working())
	}
	for _, v := range stranded {
		v.Instance.DownHost = ""
	}
	w.converge()
	w.expectSteps(Sweep, 2)
}

func TestAFencedNodeIsRemovedEvenIfItsVMFindsNoOtherHost(t *testing.T) {
	w := settled(t, 1)
	w.slots, w.vms[0].Instance = 0, Instance{}
	w.run(5 * tick)
	w.expectSteps(Sweep, 1)
	w.expectReport(StageCapacity, "")
}

func TestARemovedGroupKeepsItsBudgetsWhileItsPodsHaveNowhereToGo(t *testing.T) {
	w := settled(t, 1)
	w.run(2 * tick)
	w.budgetBlocks, w.pool.Mode, w.pool.NoRoom = true, Remove, "node group next is short of nodes"
	w.run(10 * testTimeouts.Evacuation)
	w.expectSteps(Delete, 0)
	w.expectReport(StageLeaving, "no timeout while node group next is short of nodes")

	w.pool.NoRoom = ""
	w.run(testTimeouts.Evacuation - tick)
	w.expectSteps(Delete, 0)
	w.run(3 * tick)
	w.expectSteps(Delete, 1)
}

func TestLoadBalancersSelectOnlyMachinesThatServe(t *testing.T) {
	machine := func(id, joinedAs string, node *Node) Machine {
		return Machine{Instance: Instance{ID: id, State: Running}, Record: Record{JoinedAs: joinedAs, Proven: joinedAs != ""}, Node: node}
	}
	machines := []Machine{
		machine("booting", "", nil), machine("joining", "", &Node{}), machine("ready", "ready", &Node{Ready: true}),
		machine("dead", "dead", &Node{}), machine("restarted", "earlier", &Node{Ready: true}),
	}
	want := map[string]bool{"booting": false, "joining": false, "ready": true, "dead": false, "restarted": false}
	if got := Serving(Snapshot{Machines: machines, Reachable: true, AnyNodeReady: true}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := Serving(Snapshot{Machines: machines[3:4], Reachable: true}); !got["dead"] {
		t.Error("the last node lost its traffic, though it may only have lost its API")
	}
	if got := Serving(Snapshot{Machines: []Machine{machine("ready", "ready", nil)}}); len(got) > 0 {
		t.Errorf("an outage of the API changes %v", got)
	}
}
