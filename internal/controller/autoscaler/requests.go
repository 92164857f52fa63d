package autoscaler

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/skerry-dev/skerry/internal/planner/autoscale"
	"github.com/skerry-dev/skerry/internal/tenant/provisioning"
)

const (
	// bookingTime is how long nodes are kept for a provisioned request's pods to come.
	bookingTime = 10 * time.Minute
	// ProvisioningRequests are not watched, since their CRD may be absent. Each is
	// made just after its PodTemplates, so a new template has them read for a while.
	templateIsNew = 10 * time.Second
)

// A request is an open ProvisioningRequest.
type request struct {
	*provisioning.Request
	wants autoscale.Request
	// obstacle says why it cannot be planned for.
	obstacle string
}

// observeRequests reads the open requests, if there is any PodTemplate for them to name.
func (c *cluster) observeRequests(ctx context.Context) error {
	templates, err := c.tenant.PodTemplates()
	if err != nil || len(templates) == 0 {
		return err
	}
	byName := map[types.NamespacedName]*corev1.PodTemplateSpec{}
	c.hasTemplates = true
	for _, t := range templates {
		byName[types.NamespacedName{Namespace: t.Namespace, Name: t.Name}] = &t.Template
		c.expectsRequest = c.expectsRequest || c.snapshot.Now.Sub(t.CreationTimestamp.Time).Abs() < templateIsNew
	}
	open, err := provisioning.Open(ctx, c.tenant.Dynamic)
	for _, found := range open {
		r := &request{Request: found, wants: autoscale.Request{
			Namespace: found.Namespace, Name: found.Name, Created: found.CreationTimestamp.Time,
			Booked: found.Is(provisioning.Provisioned), CheckOnly: found.Spec.Class == provisioning.ClassCheck,
		}}
		for _, set := range found.Spec.PodSets {
			template := byName[types.NamespacedName{Namespace: found.Namespace, Name: set.Template.Name}]
			if template == nil || set.Count < 1 {
				r.obstacle = fmt.Sprintf("The request needs a PodTemplate %.253q in its namespace, and a count above zero.", set.Template.Name)
			}
			r.wants.PodSets = append(r.wants.PodSets, autoscale.PodSet{Template: template, Count: set.Count})
		}
		c.requests = append(c.requests, r)
	}
	slices.SortStableFunc(c.requests, func(a, b *request) int { return a.wants.Created.Compare(b.wants.Created) })
	return err
}

// answer writes the plan's word on each request.
func (c *cluster) answer(ctx context.Context, plan autoscale.Plan) error {
	for _, r := range c.requests {
		changed := false
		for _, condition := range c.conditionsOf(r, plan.Gangs[r.wants.Key()]) {
			changed = meta.SetStatusCondition(&r.Status.Conditions, condition) || changed
		}
		if !changed {
			continue
		}
		if err := provisioning.WriteStatus(ctx, c.tenant.Dynamic, r.Request); err != nil {
			return fmt.Errorf("cannot answer a ProvisioningRequest: %w", err)
		}
	}
	return nil
}

func (c *cluster) conditionsOf(r *request, standing autoscale.Standing) []metav1.Condition {
	is := func(kind, reason, message string) metav1.Condition {
		return metav1.Condition{Type: kind, Status: metav1.ConditionTrue, Reason: reason, Message: message}
	}
	accepted := is(provisioning.Accepted, "Accepted", "Skerry's autoscaler serves this request.")
	notYet := func(reason, message string) []metav1.Condition {
		return []metav1.Condition{accepted, {Type: provisioning.Provisioned, Status: metav1.ConditionFalse, Reason: reason, Message: message}}
	}
	switch state := standing.State; {
	case state == autoscale.Consumed:
		return []metav1.Condition{is(provisioning.BookingExpired, "CapacityConsumed", "All its pods have come, and hold their nodes themselves.")}
	case r.wants.Booked:
		if since := meta.FindStatusCondition(r.Status.Conditions, provisioning.Provisioned).LastTransitionTime; c.snapshot.Now.Sub(since.Time) < bookingTime {
			return nil
		}
		return []metav1.Condition{is(provisioning.BookingExpired, "CapacityReservationTimeExpired", "Its pods did not all come within "+bookingTime.String()+".")}
	case r.obstacle != "":
		return notYet("CannotPlan", r.obstacle)
	case state == autoscale.Provisioned:
		return []metav1.Condition{accepted, is(provisioning.Provisioned, "CapacityIsProvisioned", "There are nodes for all its pods.")}
	case state == autoscale.Refused:
		return []metav1.Condition{accepted, is(provisioning.Failed, string(autoscale.NoGroupFits), standing.Message)}
	case state == autoscale.Arriving:
		return notYet(reasonNodeComing, "All its nodes are on their way.")
	case state == autoscale.Waiting:
		return notYet(reasonNoCapacity, c.whyWaiting(standing.Groups[0]))
	case state == autoscale.Deferred:
		return notYet("CapacityIsNotFound", standing.Message)
	}
	return notYet("Queued", fmt.Sprintf("The cluster has %d or more requests before this one.", autoscale.MaxGangs))
}
