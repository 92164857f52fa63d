package setup

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
)

// Policies reads a resource's management policies as the managed reconciler does.
func Policies(m resource.Managed) managed.ManagementPoliciesChecker {
	return managed.NewManagementPoliciesResolver(true, m.GetManagementPolicies())
}

// Paused reports whether the managed reconciler skips a resource, which it does
// for the pause annotation and for an empty list of policies.
func Paused(m resource.Managed) bool { return meta.IsPaused(m) || Policies(m).IsPaused() }

// Observation tells the managed reconciler which call is due. Where the policies
// allow both Create and Update, a missing resource is reported as out of date:
// Create costs three more writes than Update, and each reconciles the composite.
func Observation(m resource.Managed, exists, upToDate bool) managed.ExternalObservation {
	policies := Policies(m)
	skipCreate := policies.ShouldCreate() && (upToDate || policies.ShouldUpdate())
	return managed.ExternalObservation{ResourceExists: exists || skipCreate, ResourceUpToDate: upToDate}
}

// Frozen reports whether the provider has been told not to change a resource.
func Frozen(m resource.Managed) bool { return Paused(m) || !Policies(m).ShouldUpdate() }
