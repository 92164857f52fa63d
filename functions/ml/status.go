package ml

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	stack "github.com/skerry-dev/skerry/internal/charts/ml"
)

const (
	reasonReady   = string(infra.AddonReady)
	reasonMissing = "MissingBackend"
	// reasonUnserved is a component that runs, at an address that leads nowhere.
	reasonUnserved = "NotServed"
)

// reasons run from the likeliest cause of a hold-up to its effects. The first
// three need someone's help. So does NotServed, which comes last because a new
// cluster's node groups appear only after its ControlPlane.
var reasons = []string{
	string(infra.AddonConflict), reasonMissing, string(infra.AddonFailed),
	string(infra.AddonStarting), string(infra.AddonApplying), string(infra.AddonWaiting), reasonUnserved, reasonReady,
}

func rank(row v1alpha1.MLComponentStatus) int { return slices.Index(reasons, row.Reason) }

func byRank(a, b v1alpha1.MLComponentStatus) int { return rank(a) - rank(b) }

func needsHelp(row v1alpha1.MLComponentStatus) bool {
	return row.Reason == reasonUnserved || rank(row) <= slices.Index(reasons, string(infra.AddonFailed))
}

// A report gathers the children, and the status that they add up to.
type report struct {
	v1alpha1.MLStatus

	in     *compose.Input
	absent string

	children     []compose.Child
	placeholders []string
	// heard is true once the provider has reported on any Addon.
	heard bool
	err   error
}

// component adds a row that tells of the component's least ready release.
func (r *report) component(c stack.Component, children []compose.Child) {
	rows := []v1alpha1.MLComponentStatus{{Reason: reasonReady, Message: c.Note}}
	if c.Missing != "" {
		rows[0] = v1alpha1.MLComponentStatus{Reason: reasonMissing, Message: c.Missing}
	}
	if c.Unserved != "" {
		rows = append(rows, v1alpha1.MLComponentStatus{Reason: reasonUnserved, Message: c.Unserved})
	}
	for _, child := range children {
		rows = append(rows, r.release(child))
	}
	row := slices.MinFunc(rows, byRank)
	row.Name, row.Type, row.Status = c.Name, reasonReady, metav1.ConditionFalse
	if row.Reason == reasonReady {
		row.Status = metav1.ConditionTrue
	}
	// The address and the login of a second instance are the first one's.
	if row.Reason != string(infra.AddonConflict) {
		row.URL, row.LoginSecret = c.URL, c.LoginSecret
	}
	r.Components = append(r.Components, row)
	r.children = append(r.children, children...)
}

func (r *report) release(child compose.Child) v1alpha1.MLComponentStatus {
	_, release, _ := strings.Cut(child.Key, "/")
	var addon infra.AddonObservation
	r.err = errors.Join(r.err, r.in.Observed(child.Key).Decode(&addon, "status", "atProvider"))
	r.heard = r.heard || addon.State != ""
	if addon.Placeholder {
		r.placeholders = append(r.placeholders, release)
	}
	if len(addon.UnknownValues) > 0 {
		r.WarningDetails = append(r.WarningDetails, infra.Warnf("UnknownValues", "%s: the chart does not know these values, so Helm ignores them: %s",
			release, strings.Join(addon.UnknownValues, ", ")))
	}

	progress := r.in.Progress(child)
	state := cmp.Or(addon.State, infra.AddonWaiting)
	switch {
	case progress.Ready:
		return v1alpha1.MLComponentStatus{Reason: reasonReady}
	case state == infra.AddonReady, state == infra.AddonRemoving, progress.Stage == compose.StageApplying:
		state = infra.AddonApplying // The state is that of an earlier spec.
	}
	return v1alpha1.MLComponentStatus{Reason: string(state), Message: release + ": " + strings.TrimPrefix(progress.Message, release+": ")}
}

// refused reports on what already runs, and leaves it as it is.
func (r *report) refused(refusal error) (compose.Outcome, error) {
	var order []string
	byComponent := map[string][]compose.Child{}
	for _, child := range r.in.Existing() {
		name, _, _ := strings.Cut(child.Key, "/")
		order = append(order, name)
		byComponent[name] = append(byComponent[name], child)
	}
	for _, name := range slices.Compact(order) {
		r.component(stack.Component{Name: name}, byComponent[name])
	}
	return r.outcome(refusal)
}

func (r *report) outcome(refusal error) (compose.Outcome, error) {
	s := r.MLStatus
	s.ObservedGeneration, s.ClusterMissing = r.in.Composite.Generation(), r.absent != ""
	if len(r.placeholders) > 0 {
		s.WarningDetails = append(s.WarningDetails, infra.Warnf("PlaceholderCharts", "placeholder charts stand in for %s", strings.Join(r.placeholders, ", ")))
	}
	s.Warnings = infra.Messages(s.WarningDetails)
	if refusal != nil {
		s.Phase, s.Message = v1alpha1.MLError, refusal.Error()
	} else {
		s.Phase, s.Message = r.phase(slices.MinFunc(s.Components, byRank))
	}
	return compose.Outcome{Children: r.children, Status: s, Ready: s.Phase == v1alpha1.MLReady, Refusal: refusal}, r.err
}

func (r *report) phase(worst v1alpha1.MLComponentStatus) (v1alpha1.MLPhase, string) {
	switch {
	case needsHelp(worst):
		return v1alpha1.MLError, worst.Message
	case r.absent != "":
		return v1alpha1.MLPending, r.absent
	case !r.heard:
		return v1alpha1.MLPending, worst.Message
	case worst.Reason != reasonReady:
		return v1alpha1.MLReconciling, worst.Message
	default:
		return v1alpha1.MLReady, ""
	}
}
