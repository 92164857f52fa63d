package machine

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/skerry-dev/skerry/internal/host/kubevirt"
	"github.com/skerry-dev/skerry/internal/node/cloudinit"
)

// heartbeatInterval is half a kubelet's, so that tests may shorten the grace period.
const heartbeatInterval = 5 * time.Second

// A simulatedNode plays a kubelet, with a kubelet's credentials.
type simulatedNode struct {
	spec    Spec
	disk    Disk
	join    cloudinit.JoinConfiguration
	kubelet cloudinit.KubeletConfiguration
	client  kubernetes.Interface
}

func (n *simulatedNode) name() string { return n.join.NodeRegistration.Name }

// heartbeat registers the Node and keeps it Ready. Like a kubelet, it does not
// register again when the Node is deleted, and outlasts every error.
func (n *simulatedNode) heartbeat(ctx context.Context) {
	// The only error is the end of ctx.
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		_, err := n.client.CoreV1().Nodes().Create(ctx, n.node(), metav1.CreateOptions{})
		return err == nil || apierrors.IsAlreadyExists(err), nil
	})
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 2*heartbeatInterval)
		defer cancel()
		_ = n.beat(ctx)
	}, heartbeatInterval)
}

func (n *simulatedNode) beat(ctx context.Context) error {
	// Version "0" is served from the API server's cache.
	node, err := n.client.CoreV1().Nodes().Get(ctx, n.name(), metav1.GetOptions{ResourceVersion: "0"})
	if err != nil {
		return err
	}
	if want := n.node().Status; !isReady(node) || !slices.Equal(node.Status.Addresses, want.Addresses) {
		node.Status.Conditions, node.Status.Addresses = want.Conditions, want.Addresses
		if _, err := n.client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}

	leases := n.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	spec := coordinationv1.LeaseSpec{HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NowMicro())}
	lease, err := leases.Get(ctx, node.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		owner := metav1.OwnerReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{owner}}, Spec: spec}
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else if err == nil {
		lease.Spec = spec
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}

func (n *simulatedNode) node() *corev1.Node {
	size := kubevirt.Size{
		CPU:    *resource.NewQuantity(n.spec.CPUs, resource.DecimalSI),
		Memory: *resource.NewQuantity(n.spec.Memory, resource.BinarySI),
		Disk:   *resource.NewQuantity(n.disk.Bytes, resource.BinarySI),
	}
	release := n.spec.Version
	if strings.Count(release, ".") == 1 {
		release += ".0"
	}
	now := metav1.Now()
	condition := func(kind corev1.NodeConditionType, status corev1.ConditionStatus) corev1.NodeCondition {
		return corev1.NodeCondition{Type: kind, Status: status, Reason: "Simulated", LastHeartbeatTime: now, LastTransitionTime: now}
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        n.name(),
			Annotations: map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"},
			Labels: labels.Merge(n.join.NodeLabels(), labels.Set{
				corev1.LabelHostname: n.name(), corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH, LabelSimulated: "true",
			}),
		},
		Spec: corev1.NodeSpec{ProviderID: n.kubelet.ProviderID, Taints: n.join.NodeRegistration.Taints},
		Status: corev1.NodeStatus{
			Capacity:    cloudinit.Capacity(size),
			Allocatable: n.kubelet.Allocatable(size),
			Addresses: []corev1.NodeAddress{
				{Type: corev1.NodeInternalIP, Address: n.spec.Address.String()},
				{Type: corev1.NodeHostName, Address: n.name()},
			},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: kubeletPort}},
			Conditions: []corev1.NodeCondition{
				condition(corev1.NodeMemoryPressure, corev1.ConditionFalse),
				condition(corev1.NodeDiskPressure, corev1.ConditionFalse),
				condition(corev1.NodePIDPressure, corev1.ConditionFalse),
				condition(corev1.NodeReady, corev1.ConditionTrue),
			},
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion: release, OSImage: "simulated", ContainerRuntimeVersion: "simulated://0",
				OperatingSystem: "linux", Architecture: runtime.GOARCH,
			},
		},
	}
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
