package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// TeamRole is the chart's ClusterRole for teams.
const TeamRole = "skerry:team"

func isTeamRole(ref rbacv1.RoleRef) bool { return ref.Kind == "ClusterRole" && ref.Name == TeamRole }

func bindsTeamRole(object client.Object) bool {
	switch binding := object.(type) {
	case *rbacv1.RoleBinding:
		return isTeamRole(binding.RoleRef)
	case *rbacv1.ClusterRoleBinding:
		return isTeamRole(binding.RoleRef)
	}
	return false
}

type granter struct{ kube client.Client }

// grant keeps the Role and RoleBinding by which a team reads the named Secrets.
// The garbage collector takes both with their owner.
func (g granter) grant(ctx context.Context, owner client.Object, meta metav1.ObjectMeta, secrets []string) error {
	if owner.GetDeletionTimestamp() != nil {
		return nil
	}
	var local rbacv1.RoleBindingList
	var global rbacv1.ClusterRoleBindingList
	if err := g.kube.List(ctx, &local, client.InNamespace(meta.Namespace)); err != nil {
		return fmt.Errorf("cannot list role bindings: %w", err)
	}
	// Every cluster adds one of these, so copies would cost the square of the fleet.
	if err := g.kube.List(ctx, &global, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("cannot list cluster role bindings: %w", err)
	}
	role, binding := &rbacv1.Role{ObjectMeta: meta}, &rbacv1.RoleBinding{ObjectMeta: meta}
	if err := g.keep(ctx, owner, role, func() { role.Rules = rules(secrets) }); err != nil {
		return err
	}
	return g.keep(ctx, owner, binding, func() {
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name}
		binding.Subjects = holders(local.Items, global.Items)
	})
}

func (g granter) keep(ctx context.Context, owner, object client.Object, fill func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, g.kube, object, func() error {
		fill()
		return controllerutil.SetControllerReference(owner, object, g.kube.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", object.GetName(), err)
	}
	return nil
}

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
