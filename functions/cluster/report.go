package cluster

import (
	"fmt"
	"slices"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
)

// A Report gathers a cluster's status from its parts, on any backend.
type Report struct {
	v1alpha1.KubernetesClusterStatus

	// What holds the cluster up, likeliest cause first: nodes wait for the
	// infrastructure and for a failed network addon, other addons for nodes.
	infrastructure, failedAddons, nodeGroups, waitingAddons []obstacle

	placeholders []string
}

// An obstacle is a stage, and the message that names it.
type obstacle struct{ stage, message string }

// Infrastructure notes a part that all others need.
func (r *Report) Infrastructure(subject string, progress v1alpha1.Progress) {
	r.infrastructure = appendUnready(r.infrastructure, subject, progress)
}

// NodeGroup adds a group's row.
func (r *Report) NodeGroup(row v1alpha1.NodeGroupStatus) {
	r.NodeGroups = append(r.NodeGroups, row)
	r.nodeGroups = appendUnready(r.nodeGroups, "node group "+row.Name, row.Progress)
}

// Addon adds a release's row.
func (r *Report) Addon(release string, progress v1alpha1.Progress, observed compose.Object) error {
	var addon infra.AddonObservation
	if err := observed.Decode(&addon, "status", "atProvider"); err != nil {
		return err
	}
	chart := observed.Text("spec", "forProvider", "chart", "name")
	r.Addons = append(r.Addons, v1alpha1.AddonStatus{Name: release, Progress: progress, Version: strings.TrimPrefix(addon.Chart, chart+"-")})

	progress.Stage, progress.Message = string(infra.StageAddon), strings.TrimPrefix(progress.Message, release+": ")
	if addon.State == infra.AddonFailed || addon.State == infra.AddonConflict {
		r.failedAddons = appendUnready(r.failedAddons, release, progress)
	} else {
		r.waitingAddons = appendUnready(r.waitingAddons, release, progress)
	}
	if addon.Placeholder {
		r.placeholders = append(r.placeholders, release)
	}
	if len(addon.UnknownValues) > 0 {
		r.WarningDetails = append(r.WarningDetails, infra.Warnf("UnknownValues", "%s: the chart does not know these values, so Helm ignores them: %s",
			release, strings.Join(addon.UnknownValues, ", ")))
	}
	return nil
}

// Finish sums the parts up.
func (r *Report) Finish(in *compose.Input, previous v1alpha1.KubernetesClusterStatus, refusal error) v1alpha1.KubernetesClusterStatus {
	s := r.KubernetesClusterStatus
	s.ObservedGeneration = in.Composite.Generation()
	s.Provisioned = previous.Provisioned

	var ready, desired int32
	for _, group := range s.NodeGroups {
		ready, desired, s.GPUs = ready+group.ReadyNodes, desired+group.DesiredNodes, s.GPUs+group.GPUs
	}
	s.Nodes = fmt.Sprintf("%d/%d", ready, desired)
	if len(r.placeholders) > 0 {
		s.WarningDetails = append(s.WarningDetails, infra.Warnf("PlaceholderCharts", "placeholder charts stand in for %s", strings.Join(r.placeholders, ", ")))
	}
	s.Warnings = infra.Messages(s.WarningDetails)

	obstacles := slices.Concat(r.infrastructure, r.failedAddons, r.nodeGroups, r.waitingAddons)
	switch {
	case refusal != nil:
		s.Phase, s.Reason, s.Message = v1alpha1.ClusterRefused, string(v1alpha1.ClusterRefused), refusal.Error()
	case len(obstacles) == 0:
		s.Phase, s.Provisioned = v1alpha1.ClusterReady, true
	case s.Provisioned:
		s.Phase, s.Reason, s.Message = v1alpha1.ClusterUpdating, obstacles[0].stage, obstacles[0].message
	default:
		s.Phase, s.Reason, s.Message = v1alpha1.ClusterProvisioning, obstacles[0].stage, obstacles[0].message
	}
	return s
}

func appendUnready(obstacles []obstacle, subject string, progress v1alpha1.Progress) []obstacle {
	if progress.Ready {
		return obstacles
	}
	return append(obstacles, obstacle{progress.Stage, strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", progress.Stage, subject, progress.Message), ": ")})
}
