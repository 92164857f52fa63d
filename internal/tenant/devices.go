package tenant

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/planner/gpushare"
)

// WithClaimableGPUs returns the Nodes, with the GPUs that a DRA driver publishes
// counted as allocatable on those that advertise none. It asks the tenant only if
// there is such a Node among those that should have GPUs.
func (c *Cluster) WithClaimableGPUs(ctx context.Context, nodes []*corev1.Node, hasGPUs func(*corev1.Node) bool) ([]*corev1.Node, error) {
	lacking := func(node *corev1.Node) bool { return hasGPUs(node) && !gpushare.Advertised(node) }
	if !slices.ContainsFunc(nodes, lacking) {
		return nodes, nil
	}
	published := map[string]int64{}
	_, err := Each(ctx, c.Clientset.ResourceV1().ResourceSlices().List, "spec.driver="+gpushare.Driver, func(slice *resourcev1.ResourceSlice) error {
		if node := ptr.Deref(slice.Spec.NodeName, ""); len(published) < MaxNodes {
			published[node] += int64(len(slice.Spec.Devices))
		}
		return nil
	})
	if client.IgnoreNotFound(err) != nil { // Kubernetes serves this API from v1.34.
		return nodes, fmt.Errorf("cannot read the tenant's ResourceSlices: %w", err)
	}
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		if gpus := published[node.Name]; gpus > 0 && lacking(node) && node.Status.Allocatable != nil {
			nodes[i] = node.DeepCopy()
			nodes[i].Status.Allocatable[gpushare.GPU] = *resource.NewQuantity(gpus, resource.DecimalSI)
		}
	}
	return nodes, nil
}
