package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/test/e2e/harness"
)

// It is not parallel, because it kills the provider.
func TestAKilledProviderDoublesNoVMAndAnUpgradeKeepsToItsPlan(t *testing.T) {
	box := harness.Sandbox(t)
	box.NeedMinors("v1.32", "v1.33", "v1.34")
	const spec = "{version: %s, nodeGroups: {md0: {minReplicas: 2, maxReplicas: 2}}}"
	ns := harness.Namespace(t)
	ns.RealMachines()
	r := &workerRig{NS: ns, t: t}
	killOnce := func(what string, happened func() bool) {
		t.Helper()
		harness.Eventually(t, what, func() error {
			if !happened() {
				return fmt.Errorf("the cluster says %q", r.Status(r.cluster).Message)
			}
			return nil
		})
		box.Kill(harness.Provider)
	}

	stop := r.atMostVMs("md0", 2)
	r.cluster = ns.Cluster("demo", fmt.Sprintf(spec, "v1.32"))
	killOnce("the first VM", func() bool { return len(r.VMs()) > 0 })
	r.tenant = ns.Tenant("demo")
	old := r.settle("md0", 2)
	stop()
	r.guardedApp("md0", 3)

	if same := r.plan(fmt.Sprintf(spec, "v1.32")); len(same.Changes)+len(same.Upgrade)+len(same.NodeGroups) > 0 {
		t.Errorf("the running spec has the plan %+v", same)
	}
	plan := r.plan(fmt.Sprintf(spec, "v1.34"))
	var steps, planned []string
	for _, step := range plan.Upgrade {
		steps = append(steps, fmt.Sprint(step.Part, " ", catalog.Minor(step.Version)))
	}
	if want := []string{"control plane v1.33", "control plane v1.34", "nodes v1.34"}; !slices.Equal(steps, want) {
		t.Errorf("the plan's steps are %q, want %q", steps, want)
	}
	for _, group := range plan.NodeGroups {
		for _, replacement := range group.Replaced {
			planned = append(planned, replacement.Node)
		}
	}

	r.atMostVMs("md0", 3)
	r.Patch(r.cluster, "spec: {version: v1.34}")
	killOnce("the control plane to leave v1.32", func() bool { return catalog.Minor(r.Status(r.cluster).Version) != "v1.32" })
	killOnce("a node to be retired", func() bool {
		for _, vm := range r.VMs() {
			if kubevirt.RecordOf(&vm).Retirement != nil {
				return true
			}
		}
		return !slices.Contains(r.vmNames("md0"), old[0])
	})
	upgraded := r.settle("md0", 2, old...)

	// Names count up, so these two show that no third was made on the way.
	if !slices.Equal(planned, old) || !strings.HasSuffix(upgraded[0], "-3") || !strings.HasSuffix(upgraded[1], "-4") {
		t.Errorf("%v were replaced by %v, and the plan named %v", old, upgraded, planned)
	}
	for _, node := range r.tenant.WaitNodes(t, 2) {
		if version := node.Status.NodeInfo.KubeletVersion; catalog.Minor(version) != "v1.34" {
			t.Errorf("node %s runs %s", node.Name, version)
		}
	}
}
