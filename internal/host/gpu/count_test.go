package gpu

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

func TestEachGPUIsCountedOnce(t *testing.T) {
	host := func(name string, cordoned bool) corev1.Node {
		return corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{Unschedulable: cordoned},
			Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{l40s: resource.MustParse("4")}},
		}
	}
	// Of its three waiting nodes one has a VM, and two are over the cap.
	pool := &infra.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: "ml", Name: "train"}}
	pool.Parameters().GPUs, pool.Observation().Waiting = []infra.GPU{{Name: l40s}, {Name: l40s}}, 3
	instance := func(namespace, node string, phase virtv1.VirtualMachineInstancePhase, gpus int) (vmi virtv1.VirtualMachineInstance) {
		vmi.Namespace, vmi.Status.NodeName, vmi.Status.Phase = namespace, node, phase
		vmi.Labels = map[string]string{names.LabelNodePool: names.OnHost(pool)}
		for range gpus {
			vmi.Spec.Domain.Devices.GPUs = append(vmi.Spec.Domain.Devices.GPUs, virtv1.GPU{DeviceName: l40s})
		}
		return vmi
	}
	count, teams := Inventory{
		Nodes: []corev1.Node{host("a", false), host("b", true)},
		Pools: []scope.NodePool{pool},
		Instances: []virtv1.VirtualMachineInstance{
			instance("ml", "a", virtv1.Running, 2), instance("ml", "", virtv1.Scheduling, 2),
			instance("desktops", "a", virtv1.Running, 1), instance("desktops", "a", virtv1.Failed, 1),
			instance("web", "a", virtv1.Running, 0),
		},
	}.Count(l40s)

	device := catalogv1.GPUModel{Limits: map[string]int32{"ml": 4}, Guarantees: map[string]int32{"ml": 1}}
	line := []Waiter{{infra.GPURequest{Position: 1, Message: "its GPUs are being freed"}, "ml", "lab/train"}}
	var got strings.Builder
	if err := (Report{{count, l40s, device, teams, line}}).Write(&got); err != nil {
		t.Fatal(err)
	}
	want := `MODEL                     TOTAL   USED   FREE   QUEUED   GUARANTEED
nvidia.com/AD102GL_L40S   8       3      1      6        1

MODEL                     NAMESPACE   USED   QUEUED   CAP    GUARANTEED   BORROWED   IDLE
nvidia.com/AD102GL_L40S   desktops    1      0        none   0            1          0
nvidia.com/AD102GL_L40S   ml          2      6        4      1            1          0

MODEL                     PLACE   NAMESPACE   GROUP       SINCE                  WHY IT WAITS
nvidia.com/AD102GL_L40S   1       ml          lab/train   0001-01-01T00:00:00Z   its GPUs are being freed
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
