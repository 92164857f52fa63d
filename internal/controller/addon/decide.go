package addon

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/helm"
)

// An action is the kind of an operation.
type action string

const (
	none action = ""
	// supply writes the release's namespaces, Secrets and ConfigMaps.
	supply action = "supply"
	// deploy installs or upgrades.
	deploy action = "deploy"
	// repair puts drifted objects back.
	repair action = "repair"
	// uninstall removes a release that no Addon has a chart for any more.
	uninstall action = "uninstall"
)

// A snapshot is all that decide knows.
type snapshot struct {
	now      time.Time
	progress progress
	nodes    *nodeSummary
	// wasReady is true if the Addon is ready, and its release has not changed since.
	wasReady bool

	// The rest is known only while no operation runs.

	blocker string
	// supplied is true when the inputs are in place.
	supplied bool
	// leftover is true when there is a release, and no chart is wanted.
	leftover bool
	release  helm.Status
}

// A verdict is an Addon's state, and what to do about it.
type verdict struct {
	state   infra.AddonState
	message string
	action  action
	// retryIn is what is left of the back-off.
	retryIn time.Duration
	// poll is true when the state can change without anything waking the Addon.
	poll bool
	// atRest is true when the release needs no operation.
	atRest bool
}

func decide(s snapshot) verdict {
	if s.progress.running != none {
		return s.working(s.progress.running)
	}
	next := s.needed()
	switch {
	case next == none:
		v := s.health()
		v.atRest = true
		return v
	case next != repair && s.blocker != "":
		return verdict{state: infra.AddonWaiting, message: s.blocker}
	}
	v := s.working(next)
	if v.retryIn = s.progress.retryAt.Sub(s.now); v.retryIn <= 0 {
		v.action, v.retryIn = next, 0
	}
	return v
}

func (s snapshot) needed() action {
	switch {
	case !s.supplied:
		return supply
	case s.leftover:
		return uninstall
	case s.release.State == helm.InSync:
		return none
	case s.release.State == helm.Drifted:
		return repair
	default:
		return deploy
	}
}

// working describes an action. After a failure it keeps saying why, through the
// next attempt too, so that status does not flicker.
func (s snapshot) working(a action) verdict {
	err := s.progress.err
	switch {
	case errors.Is(err, helm.ErrTimeout) && s.nodes.none():
		return verdict{state: infra.AddonWaiting, message: "waiting for a first node"}
	case errors.Is(err, helm.ErrTimeout):
		return verdict{state: infra.AddonApplying, message: "trying again: " + err.Error()}
	case err != nil:
		return verdict{state: infra.AddonFailed, message: err.Error()}
	case s.wasReady && (a == repair || a == supply):
		return verdict{state: infra.AddonReady}
	default:
		return verdict{state: infra.AddonApplying, message: "applying its release"}
	}
}

// health holds a new release to all of its pods, and one that has been ready
// only to some: pods come and go with the nodes.
func (s snapshot) health() verdict {
	unwell := s.release.Health.Unready
	if s.wasReady {
		unwell = s.release.Health.Down
	}
	switch {
	case unwell == "":
		return verdict{state: infra.AddonReady}
	case s.nodes.none():
		return verdict{state: infra.AddonWaiting, message: "waiting for a first node", poll: true}
	default:
		return verdict{state: infra.AddonStarting, message: unwell + " is not ready", poll: true}
	}
}

// A nodeSummary is what matters here of a tenant's Nodes.
type nodeSummary struct {
	count int
	// changed is when a Node last came, or turned ready or unready.
	changed time.Time
}

// none is false where the Nodes are not known.
func (n *nodeSummary) none() bool { return n != nil && n.count == 0 }

func summarize(nodes []*corev1.Node) *nodeSummary {
	summary := &nodeSummary{count: len(nodes)}
	for _, node := range nodes {
		for _, condition := range node.Status.Conditions {
			if condition.Type == corev1.NodeReady && condition.LastTransitionTime.After(summary.changed) {
				summary.changed = condition.LastTransitionTime.Time
			}
		}
	}
	return summary
}

// lookAgain paces an Addon that waits for something in its target, where nothing
// is watched: often at first, and seldom once it has waited long.
func lookAgain(waited time.Duration) time.Duration {
	return min(max(waited/10, 500*time.Millisecond), 30*time.Second)
}
