package autoscaler

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/tenant"
)

const placedPods = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"

// readWorkload reads, page by page, what a plan needs beyond the watched
// objects. Watching all of it would cost memory for every tenant all the time.
func (c *cluster) readWorkload(ctx context.Context) (*autoscale.Workload, error) {
	w, api, pending := autoscale.NewWorkload(), c.tenant.Clientset, c.pending
	waiting := make(map[types.UID]bool, len(pending))
	for _, p := range pending {
		waiting[p.UID] = true
	}
	addPlaced := func(p *corev1.Pod) error {
		delete(waiting, p.UID) // It was scheduled a moment ago.
		return w.AddPod(p)
	}
	core, all := api.CoreV1(), metav1.NamespaceAll
	for _, read := range []func() error{
		func() error { return each(ctx, "PersistentVolumes", "", core.PersistentVolumes().List, w.AddVolume) },
		func() error { return each(ctx, "Namespaces", "", core.Namespaces().List, w.AddNamespace) },
		func() error { return each(ctx, "DaemonSets", "", api.AppsV1().DaemonSets(all).List, w.AddDaemonSet) },
		func() error {
			return each(ctx, "PodDisruptionBudgets", "", api.PolicyV1().PodDisruptionBudgets(all).List, w.AddBudget)
		},
		func() error { return c.readClaims(ctx, w) },
		func() error { return c.addRequests(w) },
		func() error { return each(ctx, "Pods", placedPods, core.Pods(all).List, addPlaced) },
	} {
		if err := read(); err != nil {
			return nil, err
		}
	}

	for _, p := range pending {
		if !waiting[p.UID] {
			continue
		}
		err := w.AddPod(p)
		if errors.Is(err, autoscale.ErrFull) {
			break // The rest get their turn as these are scheduled.
		}
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

func (c *cluster) readClaims(ctx context.Context, w *autoscale.Workload) error {
	if !c.hasGPUGroup() {
		return nil
	}
	api := c.tenant.Clientset.ResourceV1()
	err := each(ctx, "DeviceClasses", "", api.DeviceClasses().List, w.AddDeviceClass)
	if err == nil {
		err = each(ctx, "ResourceClaims", "", api.ResourceClaims(metav1.NamespaceAll).List, w.AddClaim)
	}
	return client.IgnoreNotFound(err) // Kubernetes serves this API from v1.34.
}

func (c *cluster) addRequests(w *autoscale.Workload) error {
	for _, r := range c.requests {
		if r.obstacle != "" {
			continue
		}
		if err := w.AddRequest(r.wants); errors.Is(err, autoscale.ErrFull) {
			r.obstacle = fmt.Sprintf("With the requests before it, it is over the autoscaler's limit of %d pods.", autoscale.MaxPending)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func each[List, Item runtime.Object](
	ctx context.Context, what, fields string, list func(context.Context, metav1.ListOptions) (List, error), add func(Item) error,
) error {
	if _, err := tenant.Each(ctx, list, fields, add); err != nil {
		return fmt.Errorf("cannot read the tenant's %s: %w", what, err)
	}
	return nil
}
