package nodepool

import (
	"context"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// findAttachments notes the drained machines that a volume is on its way to.
// Until the CSI driver has plugged it, only a VolumeAttachment tells of that.
func (e *external) findAttachments(ctx context.Context, machines []rollout.Machine) {
	drained := slices.DeleteFunc(slices.Clone(machines), func(m rollout.Machine) bool {
		return m.Retirement == nil || m.Deleting || m.Node == nil || len(m.Node.Pods) > 0
	})
	if len(drained) == 0 {
		return
	}
	_, err := tenant.Each(ctx, e.tenant.Clientset.StorageV1().VolumeAttachments().List, "", func(a *storagev1.VolumeAttachment) error {
		for _, m := range drained {
			m.Node.HasVolumes = m.Node.HasVolumes || m.Name == a.Spec.NodeName
		}
		return nil
	})
	for _, m := range drained {
		// Not knowing is not the same as none.
		m.Node.HasVolumes = m.Node.HasVolumes || err != nil
	}
}

// releaseVolumes says for a kubelet that is gone that it has nothing mounted.
// Otherwise Kubernetes waits six minutes before it lets another node have them.
func (e *external) releaseVolumes(ctx context.Context, name string) error {
	if node := e.state.Nodes[name]; node == nil || len(node.Status.VolumesInUse) == 0 {
		return nil
	}
	_, err := e.tenant.Clientset.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, []byte(`{"status":{"volumesInUse":null}}`), metav1.PatchOptions{}, "status")
	return err
}
