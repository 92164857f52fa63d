package staging

import (
	"cmp"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
)

// health names a part that does not have its spec in force, and reports whether
// that has failed. It quotes nothing of the part's own message: every team may
// read the status of a rollout.
func (c *Cluster) health() (unhealthy string, broken bool) {
	if c.Refused() {
		return "its spec is refused", true
	}
	check := func(part resource.Managed, subject string, excused, failed bool) {
		ready := part.GetCondition(xpv2.TypeReady)
		current := ready.ObservedGeneration == part.GetGeneration()
		switch {
		case broken:
		case current && failed:
			unhealthy, broken = subject+" has failed", true
		case unhealthy == "" && (!current || ready.Status != corev1.ConditionTrue && !excused):
			unhealthy = subject + " is not ready"
		}
	}
	check(c.ControlPlane, "its control plane", false, c.ControlPlane.Observation().Lost != "")
	if unhealthy == "" && c.ControlPlane.GetCondition(infra.TypeAPIReachable).Status == corev1.ConditionFalse {
		unhealthy = "its API does not answer"
	}
	for _, addon := range c.Addons {
		// A team's own application may fail for reasons of its own, so it gets the whole timeout.
		key := addon.GetLabels()[names.LabelChart]
		check(addon, cmp.Or(key, "an application"), false, key != "" && addon.Observation().State == infra.AddonFailed)
	}
	for _, pool := range c.Pools {
		check(pool, "a node group", pool.Observation().Autoscaling, false)
	}
	return unhealthy, broken
}

// Refused reports whether a function refuses the spec of the cluster, or of one of its ML stacks.
func (c *Cluster) Refused() bool {
	return refused(c.ControlPlane) || slices.ContainsFunc(c.Addons, refused) || slices.ContainsFunc(c.Pools, refused)
}

func refused[T resource.Managed](part T) bool {
	return part.GetAnnotations()[names.AnnotationRefused] != ""
}
