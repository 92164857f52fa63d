package cluster

import (
	"maps"
	"slices"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
)

// conditions are Available, and those of the ControlPlane that a team acts on.
func (c *cluster) conditions(status v1alpha1.KubernetesClusterStatus) []compose.Condition {
	controlPlane := c.Observed(KeyControlPlane)
	copied := slices.DeleteFunc(controlPlane.Conditions(), func(c compose.Condition) bool {
		return c.Type != string(infra.TypeBackedUp) && c.Type != string(infra.TypeAPIReachable)
	})
	serving := c.running.Serving && controlPlane.Condition(string(infra.TypeAPIReachable)).Status != "False"
	return append(copied, Available(&c.spec, status, serving))
}

// Available is true while a cluster that has been Ready has an API that serves
// and, unless all of its groups may be empty, a node.
func Available(spec *v1alpha1.KubernetesClusterSpec, status v1alpha1.KubernetesClusterStatus, serving bool) compose.Condition {
	unavailable := func(reason, message string) compose.Condition {
		return compose.Condition{Type: v1alpha1.TypeAvailable, Status: "False", Reason: reason, Message: message}
	}
	needsNodes := slices.ContainsFunc(slices.Collect(maps.Values(spec.NodeGroups)), func(g infra.NodeGroup) bool { return g.MinReplicas > 0 })
	hasNodes := slices.ContainsFunc(status.NodeGroups, func(g v1alpha1.NodeGroupStatus) bool { return g.ReadyNodes > 0 })
	switch {
	case slices.Contains([]v1alpha1.ClusterPhase{v1alpha1.ClusterHibernating, v1alpha1.ClusterHibernated, v1alpha1.ClusterRestoring, v1alpha1.ClusterLost}, status.Phase):
		return unavailable(string(status.Phase), "")
	case !status.Provisioned:
		return unavailable(string(v1alpha1.ClusterProvisioning), "")
	case !serving:
		return unavailable("APIUnavailable", "its API does not serve")
	case needsNodes && !hasNodes:
		return unavailable("NoReadyNodes", "none of its nodes is ready")
	}
	return compose.Condition{Type: v1alpha1.TypeAvailable, Status: "True", Reason: "Serving"}
}
