package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/control"
	standin "github.com/skerry-dev/skerry/internal/dev/sandbox/kubevirt"
	"github.com/skerry-dev/skerry/internal/dev/sandbox/machine"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// These tests shorten the Catalog's timeouts for every cluster, so none is parallel.

func TestSmallGroupsThatNeverJoinAreRetriedWithBackOff(t *testing.T) {
	harness.Long(t)
	const joinTimeout, backOff, rounds = 4 * time.Second, 2 * time.Second, 5
	box, ns := harness.Sandbox(t), harness.Namespace(t)
	r := newWorkerRig(t, ns, singleNode)
	r.settle("md0", 1)
	box.PatchCatalog(fmt.Sprintf("spec: {nodes: {joinTimeout: %s, repairBackoff: %s}}", joinTimeout, backOff))

	sizes := map[string]int{"one": 1, "two": 2}
	ns.Annotate(standin.AnnotationHold+".queued", "true")
	r.edit("queued", "{minReplicas: 1, maxReplicas: 1}")
	r.waitStage("queued", "Capacity", "waiting for capacity")
	queued := r.vmNames("queued")
	for group, size := range sizes {
		ns.Annotate(standin.AnnotationFault+"."+group, string(machine.NeverJoins))
		r.countAlways(harness.Host(), r.Name, &virtv1.VirtualMachine{}, "VMs that try to join "+group, 0, size, func(o client.Object) bool {
			return o.GetLabels()[names.LabelNodeGroup] == group && kubevirt.RecordOf(o.(*virtv1.VirtualMachine)).Retirement == nil
		})
		r.edit(group, fmt.Sprintf("{minReplicas: %d, maxReplicas: %[1]d}", size))
	}

	born, named := map[string]map[int]time.Time{"one": {}, "two": {}}, map[string]bool{}
	harness.Eventually(t, "every VM to be retried, and status to name the stage", func() (err error) {
		for _, group := range r.Status(r.cluster).NodeGroups {
			if group.Stage == "Join" && holds("", group.Message, "after a back-off") == nil {
				named[group.Name] = true
			}
		}
		for group, size := range sizes {
			for _, vm := range r.VMs(inGroup(group)) {
				born[group][kubevirt.SerialOf(&vm)] = vm.CreationTimestamp.Time
			}
			if len(born[group]) < rounds*size || !named[group] {
				err = fmt.Errorf("group %s has had %d VMs, and has named the stage: %t", group, len(born[group]), named[group])
			}
		}
		return err
	})
	// The first retry is at once. Creation times are cut to seconds.
	for group, size := range sizes {
		for round := 2; round < rounds; round++ {
			gap, least := born[group][round*size+1].Sub(born[group][(round-1)*size+1]), joinTimeout+backOff<<(round-2)
			if t.Logf("group %s: retry %d came after %s", group, round, gap); gap < least-time.Second {
				t.Errorf("want at least %s", least)
			}
		}
	}
	if now := r.vmNames("queued"); !slices.Equal(now, queued) {
		t.Errorf("%v only waited for capacity, and was replaced by %v", queued, now)
	}

	t.Log("Once the fault is gone, the next retry joins.")
	for group := range sizes {
		ns.Annotate(standin.AnnotationFault+"."+group, "")
	}
	r.edit("queued", "null")
	for group, size := range sizes {
		r.tenant.WaitNodes(t, size, inGroup(group))
	}
}

func TestNoVMIsDeletedDuringOrJustAfterAnOutageOfTheTenantAPI(t *testing.T) {
	harness.Long(t)
	// The outage outlasts every timeout, and Kubernetes' own 50 seconds for a silent node.
	const timeout, outage = 25 * time.Second, 70 * time.Second
	box := harness.Sandbox(t)
	box.NeedStandIn(control.Kamaji, apiIsAPod)
	box.PatchCatalog(fmt.Sprintf("spec: {nodes: {joinTimeout: %s, startupTimeout: %[1]s, unreadyTimeout: %[1]s, repairBackoff: 1s}}", timeout))

	for name, cut := range map[string]func(part string){"it refuses connections": box.Stop, "it hangs": box.Freeze} {
		t.Run(name, func(t *testing.T) {
			parallel(t)
			r := newWorkerRig(t, harness.Namespace(t), "nodeGroups: {md0: {minReplicas: 1, maxReplicas: 1}, two: {minReplicas: 2, maxReplicas: 2}}")
			r.settle("two", 2)
			// This one's time to join runs out in the outage.
			r.Annotate(standin.AnnotationFault+".late", string(machine.NeverJoins))
			r.edit("late", "{minReplicas: 1, maxReplicas: 1}")
			r.waitStage("late", "Join", "")
			late := r.vmNames("late")
			stop := r.countAlways(harness.Host(), r.Name, &virtv1.VirtualMachine{}, "VMs that stay", 4, 4, func(o client.Object) bool {
				return o.GetDeletionTimestamp() == nil && kubevirt.RecordOf(o.(*virtv1.VirtualMachine)).Retirement == nil
			})

			cut(r.Tenants())
			over := time.After(outage)
			r.waitStage("two", "ControlPlane", "tenant API")
			<-over
			box.Start(r.Tenants())
			r.waitStage("late", "Join", "")
			harness.Consistently(t, timeout/3, "the waits to start anew", func() error { return holds("the VMs", fmt.Sprint(r.vmNames("late")), late[0]) })
			stop()

			t.Log("Repair resumes, for the VM that never joined and for no other.")
			r.countAlways(harness.Host(), r.Name, &virtv1.VirtualMachine{}, "working nodes", 3, 4, func(o client.Object) bool {
				record := kubevirt.RecordOf(o.(*virtv1.VirtualMachine))
				return record.Proven && record.Retirement == nil
			})
			r.Annotate(standin.AnnotationFault+".late", "")
			r.settle("late", 1, late...)
		})
	}
}
