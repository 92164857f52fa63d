package ops

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/kubeconfig"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/tenant"
)

// tenantTimeout keeps a cluster that does not answer from holding up a plan.
const tenantTimeout = 10 * time.Second

// runningWork lists the pods of a cluster whose work a drain would lose.
func (c *Connection) runningWork(ctx context.Context, cluster names.Owner) ([]plan.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, tenantTimeout)
	defer cancel()
	secret := &corev1.Secret{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: cluster.Namespace, Name: names.KubeconfigSecret(cluster.Name)}, secret); err != nil {
		return nil, fmt.Errorf("cannot read its kubeconfig: %w", err)
	}
	config, err := kubeconfig.Parse(secret.Data[names.KubeconfigKey])
	if err != nil {
		return nil, err
	}
	config.Proxy = c.Config.Proxy
	api, err := kubernetes.NewForConfig(tenant.Bound(config))
	if err != nil {
		return nil, err
	}
	var pods []plan.Pod
	_, err = tenant.Each(ctx, api.CoreV1().Pods(metav1.NamespaceAll).List, "status.phase=Running", func(pod *corev1.Pod) error {
		owner, job := metav1.GetControllerOf(pod), pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
		if (job || autoscale.UsesGPUs(pod)) && (owner == nil || owner.Kind != "DaemonSet") {
			pods = append(pods, plan.Pod{Name: pod.Namespace + "/" + pod.Name, Node: pod.Spec.NodeName, Job: job})
		}
		return nil
	})
	return pods, err
}
