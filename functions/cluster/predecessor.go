package cluster

import (
	"errors"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/names"
)

const requiredPredecessor = "predecessor"

// hasPredecessor reports whether an earlier cluster of the same name still has its
// ControlPlane. Composing would overwrite that one's volumeRetention, and give it
// new pools to wait for.
func (c *cluster) hasPredecessor() (bool, error) {
	if c.Observed(KeyControlPlane).Exists() {
		return false, nil
	}
	found := c.Require(requiredPredecessor, &fnv1.ResourceSelector{
		ApiVersion: infra.GroupVersion.String(), Kind: infra.ControlPlaneKind, Namespace: &c.Owner.Namespace,
		Match: &fnv1.ResourceSelector_MatchName{MatchName: c.Owner.ControlPlane()},
	})
	if len(found) == 0 {
		return false, nil
	}
	var meta metav1.ObjectMeta
	c.adopts, c.hostName = true, found[0].Text("metadata", "annotations", names.AnnotationPlacedOn)
	err := errors.Join(found[0].Decode(&meta, "metadata"), found[0].Decode(&c.composed, "spec", "forProvider"))
	// One without an owner was orphaned, or restored from a backup of the host, and is adopted.
	owner := metav1.GetControllerOf(&meta)
	return meta.DeletionTimestamp != nil || owner != nil && string(owner.UID) != c.Composite.Text("metadata", "uid"), err
}

func (c *cluster) waitForPredecessor() compose.Outcome {
	r := &Report{}
	r.Version, r.Network, r.FormerHosts = c.previous.Version, c.previous.Network, c.previous.FormerHosts
	r.HostName = c.previous.HostName
	r.ControlPlane = v1alpha1.Progress{Stage: compose.StageCreating, Message: "an earlier cluster of this name is being deleted"}
	r.Infrastructure("control plane", r.ControlPlane)
	return compose.Outcome{Children: c.Existing(), Status: r.Finish(c.Input, c.previous, nil)}
}
