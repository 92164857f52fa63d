package autoscaler

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/autoscale"
)

// The reasons of events in the tenant, beside those of autoscale.Reason.
const (
	reasonNodeComing = "TriggeredScaleUp"
	reasonNoCapacity = "WaitingForCapacity"
	reasonNodeKept   = "ScaleDownBlocked"
)

// Events are a courtesy, so a reconcile spends little on them. The rest follow in
// later reconciles.
const (
	maxEvents = 25
	eventTime = 2 * time.Second
)

type notice struct {
	about                 corev1.ObjectReference
	kind, reason, message string
}

// tell explains the plan where a cluster's users look: in events on their pods
// and nodes. Each thing is said once.
func (c *cluster) tell(ctx context.Context, plan autoscale.Plan, memory *memory) {
	ctx, cancel := context.WithTimeout(ctx, eventTime)
	defer cancel()
	told, budget := map[types.UID]string{}, maxEvents
	for _, n := range c.notices(plan) {
		last, known := memory.told[n.about.UID]
		if last != n.message && budget > 0 {
			budget--
			if err := c.post(ctx, n); err != nil {
				log.FromContext(ctx).V(1).Info("Cannot record an event in the tenant", "reason", n.reason)
			} else {
				last, known = n.message, true
			}
		}
		if known {
			told[n.about.UID] = last
		}
	}
	memory.told = told
}

func (c *cluster) notices(plan autoscale.Plan) []notice {
	pod := func(p *autoscale.Pod) corev1.ObjectReference {
		return corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: p.Namespace, Name: p.Name, UID: p.UID}
	}
	var all []notice
	for _, u := range plan.Unplaced {
		all = append(all, notice{pod(u.Pod), corev1.EventTypeWarning, string(u.Reason), u.Message})
	}
	for _, n := range c.snapshot.Nodes {
		if why := plan.Blocked[n.Name]; why != "" {
			node := corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: n.Name, UID: n.UID}
			all = append(all, notice{node, corev1.EventTypeNormal, reasonNodeKept, "The node is little used, but stays: " + why + "."})
		}
	}
	for _, p := range plan.Placed {
		switch {
		case p.Waiting:
			all = append(all, notice{pod(p.Pod), corev1.EventTypeWarning, reasonNoCapacity, c.whyWaiting(p.Group)})
		case p.Future:
			all = append(all, notice{pod(p.Pod), corev1.EventTypeNormal, reasonNodeComing, "A node of group " + p.Group + " is on its way."})
		}
	}
	return all
}

// whyWaiting gives a group's place in line, or else its pool's own account.
func (c *cluster) whyWaiting(group string) string {
	pool, message := c.pools[group], "A node of group "+group+" is waiting for capacity on the host"
	if request := pool.Observation().GPURequest; request != nil && request.Message != "" {
		return message + " (" + request.Explain() + ")."
	}
	if ready := pool.GetCondition(xpv2.TypeReady); ready.Reason == infra.StageCapacity {
		return fmt.Sprintf("%s (%.800s).", message, strings.TrimPrefix(ready.Message, "waiting for capacity: "))
	}
	return message + "."
}

func (c *cluster) post(ctx context.Context, n notice) error {
	now := metav1.NewTime(c.snapshot.Now)
	_, err := c.tenant.Clientset.CoreV1().Events(cmp.Or(n.about.Namespace, metav1.NamespaceDefault)).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("skerry.%s.%x", n.about.UID, now.UnixNano())},
		InvolvedObject: n.about,
		Type:           n.kind, Reason: n.reason, Message: n.message,
		Source:         corev1.EventSource{Component: "skerry-autoscaler"},
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return err
}
