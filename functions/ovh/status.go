package ovh

import (
	"errors"
	"fmt"
	"strings"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/names"
)

func (h *hosted) status(children []compose.Child, refusal error) (v1alpha1.KubernetesClusterStatus, error) {
	r := &cluster.Report{}
	r.Backend, r.WarningDetails = v1alpha1.BackendOVH, h.warnings
	upgrading := false
	var errs []error
	for _, child := range children {
		progress, observed := h.Progress(child), h.Observed(child.Key)
		switch release, isAddon := strings.CutPrefix(child.Key, cluster.KeyAddon); {
		case isAddon:
			errs = append(errs, r.Addon(release, progress, observed))
		case child.Kind == nodePoolKind:
			errs = append(errs, h.reportPool(r, child))
		case child.Kind == clusterKind:
			upgrading = h.reportCluster(r, child)
		default:
			r.Infrastructure(child.Key, progress)
			if child.Key == keyKubeconfig && progress.Ready {
				r.KubeconfigSecret = child.Name
			}
		}
	}
	status := r.Finish(h.Input, h.previous, refusal)
	if upgrading && status.Phase == v1alpha1.ClusterUpdating {
		status.Phase = v1alpha1.ClusterUpgrading
	}
	return status, errors.Join(errs...)
}

func (h *hosted) reportCluster(r *cluster.Report, child compose.Child) (upgrading bool) {
	r.Version = h.runningMinor()
	if url := h.Observed(child.Key).Text("status", "atProvider", "url"); url != "" {
		r.Endpoint = "https://" + strings.TrimPrefix(url, "https://")
	}
	// Upjet keeps a resource Ready while it updates it.
	progress, target := h.Progress(child), child.Annotations[names.AnnotationTargetMinor]
	upgrading = r.Version != "" && r.Version != target
	switch {
	case !progress.Ready:
	case upgrading:
		progress = v1alpha1.Progress{Stage: string(infra.StageControlPlane), Message: fmt.Sprintf("it runs %s, on the way to %s", r.Version, target)}
	case len(h.ConnectionDetail(child.Key, names.OVHConnectionKey)) == 0:
		progress = v1alpha1.Progress{Stage: string(infra.StageControlPlane), Message: "provider-ovh has yet to publish its kubeconfig"}
	}
	r.ControlPlane = progress
	r.Infrastructure("control plane", progress)
	return upgrading
}

func (h *hosted) reportPool(r *cluster.Report, child compose.Child) error {
	name := child.Labels[names.LabelNodeGroup]
	if rows := r.NodeGroups; len(rows) > 0 && rows[len(rows)-1].Name == name {
		return nil // It is the pool that the group is leaving.
	}
	group := h.spec.NodeGroups[name]
	progress, nodes, err := h.poolProgress(child, group)
	r.NodeGroup(v1alpha1.NodeGroupStatus{
		Name: name, Progress: progress,
		DesiredNodes: max(nodes.Desired, group.MinReplicas), ReadyNodes: nodes.Available, UpToDateNodes: nodes.UpToDate,
		GPUs: nodes.Available * int32(len(group.GPUs)),
	})
	return err
}

func (h *hosted) poolProgress(pool compose.Child, group infra.NodeGroup) (v1alpha1.Progress, poolObservation, error) {
	var nodes poolObservation
	err := h.Observed(pool.Key).Decode(&nodes, "status", "atProvider")
	progress := h.Progress(pool)
	if desired := max(nodes.Desired, group.MinReplicas); progress.Ready && nodes.Available < desired {
		progress = v1alpha1.Progress{Stage: string(infra.StageBoot), Message: fmt.Sprintf("%d of %d nodes are available", nodes.Available, desired)}
	}
	return progress, nodes, err
}
