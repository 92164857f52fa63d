package setup

import (
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
)

// Allows reports whether a resource's management policies include an action.
func Allows(m resource.Managed, action xpv2.ManagementAction) bool {
	policies := m.GetManagementPolicies()
	return len(policies) == 0 || slices.Contains(policies, xpv2.ManagementActionAll) || slices.Contains(policies, action)
}

// CreatesByUpdate is true unless the policies tell the two apart. Create costs
// three more writes than Update, each of which wakes the composite.
func CreatesByUpdate(m resource.Managed) bool {
	return Allows(m, xpv2.ManagementActionCreate) && Allows(m, xpv2.ManagementActionUpdate)
}
