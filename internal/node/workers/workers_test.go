package workers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/yaml"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
)

const l40s = "gpus: [{name: nvidia.com/AD102GL_L40S}]"

func decode[T any](t *testing.T, text string) *T {
	t.Helper()
	into := new(T)
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
	return into
}

// poolWith lays fields over a group's defaults.
func poolWith(t *testing.T, fields string) Pool {
	t.Helper()
	spec := decode[infra.NodePoolParameters](t, "{instanceType: u1.medium, ephemeralStorage: 20Gi, version: v1.34.4, image: ubuntu, size: {cpu: 1, memory: 4Gi}}")
	if err := yaml.UnmarshalStrict([]byte("{"+fields+"}"), spec); err != nil {
		t.Fatal(err)
	}
	return Pool{Name: "pool", Namespace: "team", ControlPlane: "cp", Group: "md0", Spec: spec}
}

// These hashes are on running VMs. If one moves, upgrading Skerry replaces
// nodes: add rows for each release, and change none.
func TestTemplateHashesOfEarlierReleasesHold(t *testing.T) {
	for fields, want := range map[string]string{
		"": "1:d7a0172095fdcafc",
		"instanceType: m1.large, resources: {cpu: 1500m, memory: 6Gi}, ephemeralStorage: 100G": "1:5687167c483927d1",
		l40s + `, hostSelector: {rack: a, ssd: ""}, cloudInit: "runcmd: [date]"`:               "1:dbdccdd3181c9896",
	} {
		if got := TemplateHash(&poolWith(t, fields).Spec.NodeGroup); got != want {
			t.Errorf("{%s} has the hash %s, want %s", fields, got, want)
		}
	}
}

func TestOnlyWhatNeedsANewVMMovesTheHash(t *testing.T) {
	base := TemplateHash(&poolWith(t, "").Spec.NodeGroup)
	for fields, moves := range map[string]bool{
		"instanceType: u1.large":   true,
		"resources: {cpu: 1}":      true,
		"resources: {memory: 1Gi}": true,
		"ephemeralStorage: 21Gi":   true,
		l40s:                       true,
		`hostSelector: {ssd: ""}`:  true,
		"cloudInit: x":             true,

		"ephemeralStorage: 21474836480":                                     false,
		"gpus: [], hostSelector: {}, resources: {}":                         false,
		"minReplicas: 3, maxReplicas: 4, scaleDownAfter: 1m":                false,
		"labels: {a: b}, roles: [c], taints: [{key: d, effect: NoExecute}]": false,
		"rollout: {maxSurge: 3}, image: other, size: {cpu: 2, memory: 8Gi}": false,
	} {
		if moved := TemplateHash(&poolWith(t, fields).Spec.NodeGroup) != base; moved != moves {
			t.Errorf("{%s} moves the hash: %t, want %t", fields, moved, moves)
		}
	}
}

func TestOnlyAVMWithoutGPUsMigratesAndOnlyWhereTheCatalogSaysSo(t *testing.T) {
	for _, c := range []struct {
		fields        string
		liveMigration *bool
		gpus          int
		strategy      virtv1.EvictionStrategy
	}{
		{"", nil, 0, virtv1.EvictionStrategyExternal},
		{"", new(false), 0, virtv1.EvictionStrategyExternal},
		{"", new(true), 0, virtv1.EvictionStrategyLiveMigrateIfPossible},
		{"gpus: [{name: a}, {name: a}]", new(true), 2, virtv1.EvictionStrategyExternal},
	} {
		site := catalog.Defaults()
		site.Nodes.LiveMigration = c.liveMigration
		spec := poolWith(t, c.fields).HostObjects(site)[0].(*virtv1.VirtualMachine).Spec.Template.Spec
		if len(spec.Domain.Devices.GPUs) != c.gpus || *spec.EvictionStrategy != c.strategy {
			t.Errorf("got %v and %s, want %+v", spec.Domain.Devices.GPUs, *spec.EvictionStrategy, c)
		}
	}
}

func TestALabelDroppedBeforeTheJoinDoesNotStay(t *testing.T) {
	born := poolWith(t, "labels: {old: x}, taints: [{key: old, effect: NoSchedule}]")
	node := &corev1.Node{Spec: corev1.NodeSpec{Taints: born.NodeTaints()}}
	node.Labels = born.NodeLabels()

	now := poolWith(t, "")
	synced := now.SyncNode(node, born.Worker(1, rollout.Record{}).Registers, nil)
	if diff := cmp.Diff(now.NodeLabels(), synced.Labels); diff != "" || len(synced.Spec.Taints) > 0 {
		t.Errorf("taints %v, labels (-want +got):\n%s", synced.Spec.Taints, diff)
	}
	if again := now.SyncNode(synced, "", nil); again != nil {
		t.Errorf("a synced node changes again, to %+v", again)
	}
}

func TestAGroupThatNoHostCanRunIsWarnedOf(t *testing.T) {
	hosts := *decode[[]corev1.Node](t, `[{metadata: {labels: {rack: a}}, status: {allocatable: {cpu: 8, memory: 16Gi, ephemeral-storage: 1Ti}}}]`)
	for fields, want := range map[string]string{
		"hostSelector: {rack: a}":      "",
		"hostSelector: {rack: b}":      "hostSelector rack=b matches no host node",
		"size: {cpu: 1, memory: 32Gi}": "offers 32Gi of memory",
		l40s:                           "offers 1 of nvidia.com/AD102GL_L40S",
	} {
		if got := strings.Join(infra.Messages(poolWith(t, fields).Warnings(hosts)), "; "); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("{%s} is warned of %q, want %q", fields, got, want)
		}
	}
}

func TestANodeIsDrainedFirstOnlyIfItsSuccessorFitsItsPlace(t *testing.T) {
	hosts := *decode[[]corev1.Node](t, `[{metadata: {name: h}, status: {allocatable: {cpu: 8, memory: 16Gi, ephemeral-storage: 1Ti, nvidia.com/AD102GL_L40S: 2}}}]`)
	vm := poolWith(t, l40s).Worker(1, rollout.Record{}).VirtualMachine()
	for fields, want := range map[string]bool{
		l40s + ", size: {cpu: 2, memory: 8Gi}":                                     true,
		l40s + ", size: {cpu: 2, memory: 99Gi}":                                    false,
		l40s + ", hostSelector: {rack: b}":                                         false,
		"gpus: [{name: nvidia.com/AD102GL_L40S}, {name: nvidia.com/AD102GL_L40S}]": false,
	} {
		if p := poolWith(t, fields); p.makesRoom(vm, &hosts[0], p.Footprint()) != want {
			t.Errorf("for {%s} it makes room: %t", fields, !want)
		}
	}
}

func TestADeviceOutsideTheCatalogGetsNoVM(t *testing.T) {
	limit := poolWith(t, "gpus: [{name: example.com/nic}]").Limit(catalog.Defaults(), kubevirt.Room{})
	if limit == nil || limit.Room != 0 || !strings.Contains(limit.Reason, "example.com/nic") {
		t.Errorf("the limit is %+v", limit)
	}
}

func TestWhatNoNodeCouldCarryIsRefusedByField(t *testing.T) {
	for fields, want := range map[string]string{
		`labels: {"a b": c}`:                  `labels: invalid key "a b"`,
		`labels: {kubernetes.io/hostname: c}`: `labels: "kubernetes.io/hostname" is set by`,
		`hostSelector: {a: "b c"}`:            `hostSelector: invalid value of "a"`,
		`cloudInit: "["`:                      "cloudInit: ",
		`taints: [{key: a, effect: NoExecute}, {key: a, effect: NoExecute}]`: "taints: ",
	} {
		if err := Validate(&poolWith(t, fields).Spec.NodeGroup); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("{%s} gives %v, want %q", fields, err, want)
		}
	}
}
