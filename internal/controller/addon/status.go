package addon

import (
	"encoding/json"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	maxMessage = 1024
	maxListed  = 16
)

// record notes the release that is in force.
func record(a scope.Addon, w *desiredRelease, release helm.Status) {
	seen := a.Observation()
	seen.Chart, seen.AppVersion, seen.Revision = release.Chart, release.AppVersion, int32(release.Revision)
	seen.Placeholder, seen.UnknownValues = w.placeholder(), release.UnknownValues
	if seen.Placeholder {
		seen.UnknownValues = nil // Only the real chart can tell.
	}

	seen.SharedWith = nil
	for _, member := range w.members {
		if member != a && len(seen.SharedWith) < maxListed {
			seen.SharedWith = append(seen.SharedWith, member.GetName())
		}
	}

	seen.GPUSharing = ""
	if layout := w.inputs.GPUs; layout.Profiles != nil || layout.Slicings != nil {
		layout.Mixed = w.mixedMIG()
		encoded, _ := json.Marshal(layout)
		seen.GPUSharing = string(encoded)
	}
}

// report sets the state and the conditions, and says when to look again.
func (c *Controller) report(a scope.Addon, v verdict, nodes *nodeSummary) {
	seen := a.Observation()
	seen.State = v.state

	ready := xpv2.Available()
	if v.state != infra.AddonReady {
		ready.Status, ready.Reason = corev1.ConditionFalse, infra.StageAddon
	} else if len(seen.UnknownValues) > 0 {
		v.message = "the chart does not know, and ignores, " + strings.Join(seen.UnknownValues, ", ")
	}
	if v.message != "" {
		ready.Message = a.Parameters().ReleaseName + ": " + clip(v.message)
	}
	a.SetConditions(ready.WithObservedGeneration(a.GetGeneration()))
	reportPlaceholder(a)

	if v.poll {
		since := a.GetCondition(xpv2.TypeReady).LastTransitionTime.Time
		// A Node's clock is the tenant's to set.
		if nodes != nil && nodes.changed.After(since) && nodes.changed.Before(c.Clock.Now()) {
			since = nodes.changed
		}
		c.requeue.After(client.ObjectKeyFromObject(a), lookAgain(c.Clock.Since(since)))
	}
}

// significant is all but the way from one state of waiting to another.
func significant(stored, updated scope.Addon) bool {
	before, after := *stored.Observation(), *updated.Observation()
	underWay := []infra.AddonState{infra.AddonWaiting, infra.AddonApplying, infra.AddonStarting}
	if slices.Contains(underWay, before.State) && slices.Contains(underWay, after.State) {
		after.State = before.State
	}
	return !equality.Semantic.DeepEqual(before, after)
}

func reportPlaceholder(a scope.Addon) {
	condition := xpv2.Condition{
		Type: infra.TypePlaceholder, Status: corev1.ConditionFalse, Reason: "RealChart",
		LastTransitionTime: metav1.Now(), ObservedGeneration: a.GetGeneration(),
	}
	if a.Observation().Placeholder {
		condition.Status, condition.Reason = corev1.ConditionTrue, "PlaceholderChart"
		condition.Message = "this chart only stands in for the real one, which is not running"
	} else if a.GetCondition(infra.TypePlaceholder).Status == corev1.ConditionUnknown {
		return
	}
	a.SetConditions(condition)
}

// clip bounds text that a chart or a tenant may have written.
func clip(message string) string {
	if len(message) > maxMessage {
		message = message[:maxMessage] + "…"
	}
	return strings.ToValidUTF8(message, "")
}
