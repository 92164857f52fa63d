package plan

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/workers"
	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

func compose(t *testing.T, spec string) []*unstructured.Unstructured {
	t.Helper()
	manifest := "{apiVersion: skerry.dev/v1alpha1, kind: KubernetesCluster, metadata: {name: demo}, spec: {" + spec + "}}"
	objects, err := render.Read(t.Context(), "-", strings.NewReader(manifest), "team", t.Logf)
	if err != nil {
		t.Fatal(err)
	}
	result, err := render.Compose(t.Context(), objects[0].Unstructured, render.Host{})
	if err != nil {
		t.Fatal(err)
	}
	return result.Resources
}

// running is a cluster with that spec in force. Its nodes are named after their group.
func running(t *testing.T, spec string) Input {
	t.Helper()
	in := Input{Stored: compose(t, spec), Fleets: map[string]kubevirt.Fleet{}, Catalog: catalog.Defaults(), Now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)}
	stored, err := partsOf(in.Stored)
	if err != nil || in.Stored[0].GetKind() != infra.ControlPlaneKind {
		t.Fatal("cannot find the ControlPlane: ", err)
	}
	in.Stored[0].Object["status"] = map[string]any{"atProvider": map[string]any{"version": stored.controlPlane.Parameters().Version}}
	for _, resource := range stored.pools {
		pool, fleet := workers.PoolOf(resource, ""), kubevirt.Fleet{}
		pool.Name = pool.Group
		for serial := range int(pool.Spec.MinReplicas) {
			fleet.VMs = append(fleet.VMs, *pool.Worker(serial+1, rollout.Record{Revision: pool.Revision(""), JoinedAs: "x", Proven: true}).VirtualMachine())
		}
		in.Fleets[resource.Name] = fleet
	}
	return in
}

func TestAPlanSaysWhatAnEditWouldDo(t *testing.T) {
	const before = "version: v1.30, nodeGroups: {md0: {minReplicas: 2}}"
	const lost = "Data lost:|emptyDir, hostPath and local volumes on 2 nodes of group md0; persistent volumes stay"
	for name, tc := range map[string]struct{ after, want string }{
		"nothing": {before, "No changes."},
		"in place": {
			"version: v1.30, nodeGroups: {md0: {minReplicas: 3, labels: {a: b}}}",
			"Changes:|update node group md0 in place: labels, minReplicas|Node group md0:|add 1 node|" +
				"spare capacity needed: cpu 1, ephemeral-storage 20Gi, memory 4Gi",
		},
		"outside a window": {
			`version: v1.30, maintenance: {windows: [{cron: "0 2 * * *", duration: 1h}]}, nodeGroups: {md0: {minReplicas: 2, instanceType: u1.large}}`,
			"Changes:|update control plane in place: maintenance|update node group md0 in place: maintenance|Node group md0:|" +
				"replace md0-1: change of instanceType|replace md0-2: change of instanceType|" +
				"replacements start in the maintenance window at 2030-01-02T02:00:00Z|" +
				"spare capacity needed: cpu 2, ephemeral-storage 20Gi, memory 8Gi|" + lost,
		},
		"a renamed group": {
			"version: v1.30, nodeGroups: {md1: {}}",
			"Changes:|create node group md1|delete node group md0|Node group md0:|remove md0-1|remove md0-2|" + lost,
		},
		"hibernation": {
			before + ", hibernation: {enabled: true}",
			"Changes:|update control plane in place: hibernation|Node group md0:|remove md0-1|remove md0-2|" + lost,
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := running(t, before)
			in.Composed = compose(t, tc.after)
			plan, err := Make(in)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, line := range plan.Lines()[1:] {
				if line != "" {
					got = append(got, strings.TrimSpace(line))
				}
			}
			if diff := cmp.Diff(strings.Split(tc.want, "|"), got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestALongUpgradeShowsThatNodesAreReplacedTwice(t *testing.T) {
	in := running(t, "version: v1.30, nodeGroups: {md0: {minReplicas: 1}}")
	in.Composed = compose(t, "version: v1.35, nodeGroups: {md0: {minReplicas: 1}}")
	plan, err := Make(in)
	text := strings.Join(plan.Lines(), "\n")
	for _, want := range []string{"3. control plane to v1.33", "4. nodes to v1.33", "7. nodes to v1.35", "replace md0-1: change of version (to v1.35"} {
		if err != nil || !strings.Contains(text, want) {
			t.Errorf("want %q, have %v and:\n%s", want, err, text)
		}
	}
}

func TestRemovingAnAddonIsListedAsDataLost(t *testing.T) {
	in := running(t, "addons: {certManager: {enabled: true}}")
	in.Composed = compose(t, "")
	if plan, err := Make(in); err != nil || len(plan.DataLost) != 1 || !strings.Contains(plan.DataLost[0], "cert-manager") {
		t.Errorf("lost %q, error %v", plan.DataLost, err)
	}
}
