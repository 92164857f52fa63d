package compose

import (
	"cmp"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// The stages of a child of which its provider has yet to say anything.
const (
	StageCreating = "Creating"
	StageApplying = "Applying"
)

// Progress says whether a child has its desired spec in force: the observed
// spec is the desired one, and the provider reports that generation ready.
func (in *Input) Progress(child Child) v1alpha1.Progress {
	o := in.Observed(child.Key)
	switch {
	case !o.Exists():
		return v1alpha1.Progress{Stage: StageCreating, Message: "it is being created"}
	case o.Text("metadata", "deletionTimestamp") != "":
		return v1alpha1.Progress{Stage: StageCreating, Message: "its predecessor is being deleted"}
	case o.Text("metadata", "annotations", annotationSpecHash) != child.Annotations[annotationSpecHash]:
		return v1alpha1.Progress{Stage: StageApplying, Message: "the host has yet to accept its new spec"}
	case child.Kind == secretKind:
		return v1alpha1.Progress{Ready: true}
	}

	var ready, synced Condition
	for _, c := range o.Conditions() {
		switch xpv2.ConditionType(c.Type) {
		case xpv2.TypeReady:
			ready = c
		case xpv2.TypeSynced:
			synced = c
		}
	}
	// Providers that Upjet generates stamp only Synced with a generation.
	observed := cmp.Or(ready.ObservedGeneration, synced.ObservedGeneration, o.Generation())
	switch {
	case synced.Status == "False":
		return v1alpha1.Progress{Stage: synced.Reason, Message: cmp.Or(synced.Message, "its provider does not act on it")}
	case ready.Status == "":
		return v1alpha1.Progress{Stage: StageCreating, Message: "its provider has yet to report"}
	case ready.Status != "True":
		return v1alpha1.Progress{Stage: ready.Reason, Message: ready.Message}
	case observed != o.Generation():
		return v1alpha1.Progress{Stage: StageApplying, Message: "its provider has yet to see its new spec"}
	}
	return v1alpha1.Progress{Ready: true}
}
