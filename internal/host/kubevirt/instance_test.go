package kubevirt

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

func TestAnInstanceIsReadFromWhatKubeVirtReports(t *testing.T) {
	for name, tc := range map[string]struct {
		vm, vmi string
		want    rollout.Instance
	}{
		"no host has room": {
			"status: {printableStatus: ErrorUnschedulable}",
			`status: {conditions: [{type: PodScheduled, status: "False", message: "0/1 nodes are available. preemption: none"}]}`,
			rollout.Instance{State: rollout.Queued, Detail: "0/1 nodes are available."},
		},
		"behind a scheduling gate": {
			"status: {printableStatus: Starting}",
			`status: {phase: Scheduling, conditions: [{type: PodScheduled, status: "False", reason: SchedulingGated, message: "Scheduling is blocked due to non-empty scheduling gates"}]}`,
			rollout.Instance{State: rollout.Queued, Detail: "Scheduling is blocked due to non-empty scheduling gates"},
		},
		"over quota": {
			"", `status: {conditions: [{type: Synchronized, status: "False", message: "pod virt-launcher-x is forbidden: exceeded quota: team"}]}`,
			rollout.Instance{State: rollout.Queued, Detail: "exceeded quota: team"},
		},
		"a bad image": {
			"{metadata: {annotations: {skerry.dev/image: ubuntu}}, status: {printableStatus: ImagePullBackOff}}", "",
			rollout.Instance{State: rollout.ImageFailed, Detail: "the host cannot pull its image ubuntu"},
		},
		"about to migrate": {
			"", "{spec: {evictionStrategy: LiveMigrateIfPossible}, status: {phase: Running, evacuationNodeName: h}}",
			rollout.Instance{State: rollout.Running, Migrating: true},
		},
		"holding up a host drain": {
			"", "{spec: {evictionStrategy: External}, status: {phase: Running, evacuationNodeName: h}}",
			rollout.Instance{State: rollout.Running, Evacuating: true},
		},
		"a volume is being attached": {
			"status: {volumeRequests: [{addVolumeOptions: {name: data}}]}", "status: {phase: Running}",
			rollout.Instance{State: rollout.Running, HasVolumes: true},
		},
		"only the instance still holds a volume": {
			"", "status: {phase: Running, volumeStatus: [{name: system}, {name: data, hotplugVolume: {}}]}",
			rollout.Instance{State: rollout.Running, HasVolumes: true},
		},
	} {
		vm, vmi := &virtv1.VirtualMachine{}, &virtv1.VirtualMachineInstance{}
		if err := errors.Join(yaml.UnmarshalStrict([]byte(tc.vm), vm), yaml.UnmarshalStrict([]byte(tc.vmi), vmi)); err != nil {
			t.Fatal(name, err)
		}
		if diff := cmp.Diff(tc.want, InstanceOf(vm, vmi)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestARecordSurvivesOnItsVM(t *testing.T) {
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	full := rollout.Record{
		Revision: rollout.Revision{Template: "1:a", Version: "v1.34.4", Image: "ubuntu", CPU: "1", Memory: "4Gi", CA: "sha256:0"},
		Refresh:  "x", TokenExpires: at, JoinedAs: "uid", Proven: true,
		Retirement: &rollout.Retirement{Reason: rollout.Replaced, At: at},
	}
	vm := &virtv1.VirtualMachine{}
	for _, want := range []rollout.Record{full, {Revision: full.Revision}} {
		SetRecord(vm, want)
		if diff := cmp.Diff(want, RecordOf(vm)); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}
