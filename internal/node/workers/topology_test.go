package workers

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"
)

const zone, region = corev1.LabelTopologyZone, corev1.LabelTopologyRegion

func hostIn(name string) corev1.Node {
	host := corev1.Node{}
	host.Labels = map[string]string{zone: name, region: "west", virtv1.NodeSchedulable: "true"}
	ample := resource.MustParse("1Pi")
	host.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: ample, corev1.ResourceMemory: ample, corev1.ResourceEphemeralStorage: ample}
	return host
}

func TestANewNodesZoneIsKnownOnlyIfItsHostsAgree(t *testing.T) {
	hosts := []corev1.Node{hostIn("a"), hostIn("b")}
	for fields, want := range map[string]map[string]string{
		"":                                {region: "west"},
		"hostSelector: {" + zone + ": b}": {region: "west", zone: "b"},
	} {
		if diff := cmp.Diff(want, poolWith(t, fields).NextTopology(hosts)); diff != "" {
			t.Errorf("{%s}:\n%s", fields, diff)
		}
	}
}

func TestANodeTakesItsHostsZoneUnlessSomebodyElseSetOne(t *testing.T) {
	a, b, pool := hostIn("a"), hostIn("b"), poolWith(t, "")
	node := pool.SyncNode(&corev1.Node{}, "", &a)
	if node.Labels[zone] != "a" || node.Labels[region] != "west" {
		t.Fatalf("the labels are %v", node.Labels)
	}
	if changed := pool.SyncNode(node, "", nil); changed != nil {
		t.Errorf("with no host known, the labels become %v", changed.Labels)
	}
	if moved := pool.SyncNode(node, "", &b); moved.Labels[zone] != "b" {
		t.Errorf("after a migration the labels are %v", moved.Labels)
	}
	own := &corev1.Node{}
	own.Labels = map[string]string{zone: "rack-1"}
	if synced := pool.SyncNode(own, "", &a); synced.Labels[zone] != "rack-1" {
		t.Errorf("a tenant's own zone becomes %s", synced.Labels[zone])
	}
}
