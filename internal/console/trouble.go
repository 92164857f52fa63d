package console

import (
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// patience is how long a cluster may be on its way before it counts as stuck.
const patience = 10 * time.Minute

// A trouble is what keeps a cluster from being Ready, and what to do about it.
type trouble struct {
	Tone, Title, Cause, Remedy string
	// Link is a path, in which "." stands for the cluster's.
	Link, LinkText string
}

// Stuck is false while waiting is all that is needed.
func (t *trouble) Stuck() bool { return t.Tone != "busy" }

// remedies follow docs/troubleshooting.md, by phase or stage.
var remedies = map[string]trouble{
	"Refused":      {Tone: "bad", Title: "The spec is refused", Remedy: "Change the field that is named. What runs stays as it is until then.", Link: "./edit", LinkText: "Edit the cluster"},
	"Lost":         {Tone: "bad", Title: "The control plane or its data is lost", Remedy: "Its VMs and volumes are kept. Restore a backup, or have an admin bring back what is missing.", Link: "./backups", LinkText: "See the backups"},
	"Unsynced":     {Tone: "bad", Title: "Crossplane cannot apply it", Remedy: "Ask an admin to run the doctor, which checks Skerry's packages and rights."},
	"Pending":      {Title: "Waiting for Crossplane", Remedy: "Ask an admin to run the doctor, which checks Crossplane and Skerry's functions."},
	"Deleting":     {Title: "Being deleted", Remedy: "Ask an admin to check the DataStore and the provider. Do not remove finalizers."},
	"Restoring":    {Title: "Restoring a backup", Remedy: "The restore's own message says what it waits for.", Link: "./backups", LinkText: "Follow the restore"},
	"Hibernating":  {Title: "Falling asleep", Remedy: "It waits for volumes to detach, and for an API that does not answer. If a webhook is named, have it fail open."},
	"ControlPlane": {Title: "Waiting for the control plane", Remedy: "Check the namespace's quota, and the events below. An admin can check the DataStore with the doctor."},
	"Capacity":     {Tone: "warn", Title: "Waiting for capacity", Remedy: "It goes on by itself when there is room. To start sooner, ask for fewer or smaller nodes, or for another GPU model.", Link: "/gpus", LinkText: "See the GPU queue"},
	"Boot":         {Title: "A node is booting", Remedy: "Most often the host cannot pull the node image. The events below say so."},
	"Join":         {Title: "A node is joining", Remedy: "Open the node's boot log below, and look for a failed command of cloudInit, or for no route to the API."},
	"Network":      {Title: "Waiting for the pod network", Remedy: "Check that Cilium's pods in the cluster can pull their images."},
	"GPUDriver":    {Title: "Waiting for the GPU driver", Remedy: "Check the GPU Operator's pods in the cluster."},
	"Rollout":      {Title: "Replacing nodes", Remedy: "Check the disruption budgets in the cluster, which can hold up a drain."},
	"Addon":        {Title: "Waiting for an addon", Remedy: "Its row below has Helm's message. Check its values, and its pods in the cluster."},
}

// troubleOf is nil for a cluster that has its spec in force.
func troubleOf(c *cluster) *trouble {
	var conditions xpv2.ConditionedStatus
	_ = fieldpath.Pave(c.object.Object).GetValueInto("status.conditions", &conditions.Conditions) // A new object has none.
	t, known := remedies[c.Phase]
	switch {
	case c.Phase != "Deleting" && conditions.GetCondition(xpv2.TypeSynced).Status == corev1.ConditionFalse:
		t = remedies["Unsynced"]
	case c.Phase == string(v1alpha1.ClusterReady) || c.Phase == string(v1alpha1.ClusterHibernated):
		return nil
	case !known:
		if t, known = remedies[c.Status.Reason]; !known {
			t = trouble{Title: c.Phase, Remedy: "Ask an admin to run the doctor, which checks the provider."}
		}
	}
	// The title names the stage.
	if t.Cause = strings.TrimPrefix(c.Message, c.Status.Reason+": "); t.Tone == "" {
		t.Tone = "busy"
		if since := waitingSince(c, conditions); !since.IsZero() && time.Since(since) > patience {
			t.Tone = "warn"
		}
	}
	if t.Link != "" && t.Link[0] == '.' {
		t.Link = clusterPath(c.Team, c.Kind, c.Name) + t.Link[1:]
	}
	return &t
}

// waitingSince is zero for an edit that Crossplane has yet to see.
func waitingSince(c *cluster, conditions xpv2.ConditionedStatus) time.Time {
	switch ready := conditions.GetCondition(xpv2.TypeReady); {
	case c.object.GetDeletionTimestamp() != nil:
		return c.object.GetDeletionTimestamp().Time
	case ready.Status == corev1.ConditionFalse:
		return ready.LastTransitionTime.Time
	case ready.Status == corev1.ConditionTrue:
		return time.Time{}
	}
	return c.object.GetCreationTimestamp().Time
}
