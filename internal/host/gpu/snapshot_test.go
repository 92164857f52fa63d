package gpu

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/sharing"
	"github.com/skerry-dev/skerry/internal/scope"
	"github.com/skerry-dev/skerry/test/must"
)

func trainingPool(replicas, asked int32, gangs ...infra.Gang) *infra.NodePool {
	pool := &infra.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "train"}}
	spec := pool.Parameters()
	spec.GPUs, spec.MaxReplicas, spec.Replicas, spec.Gangs = []infra.GPU{{Name: l40s}}, 99, &replicas, gangs
	pool.Observation().GPURequest = &infra.GPURequest{Nodes: asked}
	return pool
}

func TestAGangIsNeverAskedForInPart(t *testing.T) {
	for asked, want := range map[int32][2]int{9: {7, 2}, 7: {7, 2}, 6: {3, 1}, 3: {3, 1}, 2: {1, 0}, 1: {1, 0}} {
		got := poolOf(trainingPool(7, asked, infra.Gang{Name: "a", Nodes: 2}, infra.Gang{Name: "b", Nodes: 4}))
		if got.Nodes != want[0] || len(got.Gangs) != want[1] {
			t.Errorf("with room for %d, it asks for %d nodes and the gangs %v", asked, got.Nodes, got.Gangs)
		}
	}
}

func TestAVMIsReadBackAsItWasGrantedAndReclaimed(t *testing.T) {
	now, pool := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), trainingPool(1, 1)
	vm := kubevirt.Worker{
		Name: "n1", Namespace: "ml", Labels: names.NodePoolLabels("main", names.OnHost(pool)), GPUs: []string{l40s},
		Grant: sharing.Grant{Host: "a", Steer: true, Avoid: []string{"b", "c"}},
	}.VirtualMachine()
	kubevirt.SetReclaimed(vm, sharing.Reclaim{For: "web/serve", Deadline: now, Cause: sharing.ForOwner}, now)
	desktop := virtv1.VirtualMachineInstance{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "desktop"}, Spec: vm.Spec.Template.Spec}

	records := Records{Catalog: catalog.Defaults(), VMs: []virtv1.VirtualMachine{*vm}}
	records.Pools, records.Instances = []scope.NodePool{pool}, []virtv1.VirtualMachineInstance{desktop}
	machines := records.Snapshot(now).Machines
	if len(machines) != 2 || machines[1].Pool != "" || machines[1].GPUs[l40s] != 1 {
		t.Fatalf("got %+v", machines)
	}
	if m := machines[0]; m.Host != "a" || !slices.Equal(m.Avoids, []string{"b", "c"}) || !m.Doomed || !m.Leaving || m.FreedFor != "web/serve" {
		t.Errorf("got %+v", m)
	}
}

func TestCapsComeFromTheCatalogAndFromQuotas(t *testing.T) {
	site, err := catalog.Overlay(catalogv1.CatalogSpec{
		GPUs:      map[string]catalogv1.GPUModel{l40s: {DefaultLimit: new(int32(1))}},
		GPUTotals: catalogv1.GPUTotals{DefaultLimit: new(int32(9)), Limits: map[string]int32{"ml": 2}},
	})
	must.Succeed(t, err)
	quota := corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "q"}}
	quota.Spec.Hard = corev1.ResourceList{"requests." + l40s: resource.MustParse("3"), "requests.nvidia.com/gpu": resource.MustParse("4")}
	scoped, others := *quota.DeepCopy(), *quota.DeepCopy()
	scoped.Spec.Scopes, others.Namespace = []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeTerminating}, "web"

	got := Limits(site, "ml", []corev1.ResourceQuota{quota, scoped, others})
	slices.SortFunc(got, func(a, b sharing.Limit) int { return a.Max - b.Max })
	if !slices.EqualFunc(got, []string{l40s, "", l40s, ""}, func(l sharing.Limit, model string) bool { return l.Model == model }) || got[3].Max != 4 {
		t.Errorf("got %+v", got)
	}
}
