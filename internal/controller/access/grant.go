package access

import (
	"cmp"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
)

// TeamRole is the chart's ClusterRole for teams.
const TeamRole = "skerry:team"

func isTeamRole(ref rbacv1.RoleRef) bool { return ref.Kind == "ClusterRole" && ref.Name == TeamRole }

// rules allow reading the named Secrets. For none there is no rule at all,
// because a rule without names would cover every Secret.
func rules(secrets []string) []rbacv1.PolicyRule {
	if len(secrets) == 0 {
		return nil
	}
	return []rbacv1.PolicyRule{{
		APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"},
		ResourceNames: slices.Sorted(slices.Values(secrets)),
	}}
}

// holders returns who holds the team role in a namespace, given its bindings
// and the cluster's. The order is fixed, so that nothing is written at rest.
func holders(local []rbacv1.RoleBinding, global []rbacv1.ClusterRoleBinding) []rbacv1.Subject {
	var subjects []rbacv1.Subject
	for _, binding := range local {
		if isTeamRole(binding.RoleRef) {
			subjects = append(subjects, binding.Subjects...)
		}
	}
	for _, binding := range global {
		if isTeamRole(binding.RoleRef) {
			subjects = append(subjects, binding.Subjects...)
		}
	}
	slices.SortFunc(subjects, func(a, b rbacv1.Subject) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(subjects)
}
