package nodepool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/rollout"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	// ReasonHibernated is the reason of a Ready pool that has released its VMs.
	ReasonHibernated xpv2.ConditionReason = "Hibernated"

	maxUnsettled = 10
)

func (e *external) report() {
	observed := e.observation()
	*e.resource.Observation() = observed
	if !meta.WasDeleted(e.resource) {
		e.resource.SetConditions(e.readiness(observed.Warnings).WithObservedGeneration(e.resource.GetGeneration()))
	}
}

// significant is what the autoscaler acts on, and the arbiter after a restart.
func significant(stored, updated scope.NodePool) bool {
	before, after := stored.Observation(), updated.Observation()
	return before.Desired != after.Desired || before.Waiting != after.Waiting ||
		(before.GPURequest == nil) != (after.GPURequest == nil) || !before.LastReclaim.Equal(after.LastReclaim)
}

// setUnready puts a blocker in the Ready condition, which is the one that a cluster shows.
func (e *external) setUnready(stage xpv2.ConditionReason, blocker error) {
	e.resource.Observation().Autoscaling = false
	// Going back first keeps the time of a blocker that was already there.
	e.resource.SetConditions(e.wasReady)
	e.resource.SetConditions(unready(stage, blocker.Error()).WithObservedGeneration(e.resource.GetGeneration()))
}

func unready(stage xpv2.ConditionReason, message string) xpv2.Condition {
	c := xpv2.Unavailable().WithMessage(message)
	c.Reason = stage
	return c
}

func (e *external) readiness(warnings []string) xpv2.Condition {
	r := e.plan.Report
	switch {
	case r.Stage == rollout.StageAsleep:
		c := xpv2.Available().WithMessage(r.Message)
		c.Reason = ReasonHibernated
		return c
	case r.Stage == rollout.StageReady && len(e.unsynced) > 0:
		return unready(infra.StageRollout, "setting the nodes' labels and taints")
	case r.Stage == rollout.StageReady:
		return xpv2.Available()
	case r.Stage == rollout.StageControlPlane && e.blocker != "":
		return unready(infra.StageControlPlane, e.blocker)
	case r.Stage == rollout.StageCapacity && len(warnings) > 0:
		return unready(infra.StageCapacity, strings.Join(warnings, "; ")+"; "+r.Message)
	}
	return unready(reasonFor(r.Stage), r.Message)
}

func reasonFor(stage rollout.Stage) xpv2.ConditionReason {
	switch stage {
	case rollout.StageControlPlane:
		return infra.StageControlPlane
	case rollout.StageCapacity:
		return infra.StageCapacity
	case rollout.StageBoot, rollout.StageRestarted:
		return infra.StageBoot
	case rollout.StageJoin:
		return infra.StageJoin
	case rollout.StageNetwork, rollout.StageLost:
		return infra.StageNetwork
	case rollout.StageGPUDriver:
		return infra.StageGPUDriver
	default:
		return infra.StageRollout
	}
}

//nolint:gosec // Every count here is bounded by the schema.
func (e *external) observation() infra.NodePoolObservation {
	r, spec, unfit := e.plan.Report, e.pool.Spec, e.pool.Warnings(e.state.Room.Hosts)
	o := infra.NodePoolObservation{
		Ready: int32(r.Ready), UpToDate: int32(r.UpToDate), Waiting: int32(r.Waiting),
		LastSerial: int32(e.memory.lastSerial),
		Pending:    pending(r.Changes),
		Autoscaling: r.Resizing && len(unfit) == 0 && len(e.unsynced) == 0 &&
			r.Ready >= int(spec.MinReplicas) && len(e.state.Fleet.VMs) <= int(spec.MaxReplicas),
		WarningDetails: slices.Concat(unfit, e.pool.PolicyWarnings(e.state.Catalog, e.state.Room)),
		GPURequest:     e.gpuRequest, LastReclaim: e.memory.lastReclaim,
	}
	if e.state.Mode == rollout.Run {
		o.Desired = e.pool.Spec.DesiredReplicas()
	}
	if e.state.Mode == rollout.Remove && !e.state.Reachable && len(e.state.Fleet.VMs) == 0 {
		o.WarningDetails = []infra.Warning{{Reason: "DeletionWaits", Message: "its VMs are gone, and deletion waits for the tenant API to remove their Nodes"}}
	}
	o.Warnings = infra.Messages(o.WarningDetails)
	for _, s := range r.Unsettled[:min(len(r.Unsettled), maxUnsettled)] {
		o.Unsettled = append(o.Unsettled, infra.NodeStanding{Name: s.Machine, Stage: string(s.Stage), Message: s.Message})
	}
	return o
}

// pending sums up, by cause, the replacements that may not start yet.
func pending(changes []rollout.Change) []string {
	waiting := map[rollout.Cause][]string{}
	for _, change := range changes {
		if !change.Due {
			waiting[change.Cause] = append(waiting[change.Cause], change.Machine)
		}
	}
	var lines []string
	for _, cause := range []rollout.Cause{rollout.CauseVersion, rollout.CauseTemplate, rollout.CauseCatalog} {
		if machines := waiting[cause]; len(machines) > 0 {
			lines = append(lines, fmt.Sprintf("replace node %s: %s", rollout.Some(machines), cause.Explain()))
		}
	}
	return lines
}
