package access

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
)

func TestNoPublishedSecretGrantsNothing(t *testing.T) {
	if got := rules(nil); len(got) != 0 {
		t.Errorf("got %v, and a rule without names covers every Secret", got)
	}
}

func TestOnlyHoldersOfTheTeamRoleAreBound(t *testing.T) {
	user := func(name string) []rbacv1.Subject { return []rbacv1.Subject{{Kind: "User", Name: name}} }
	team := rbacv1.RoleRef{Kind: "ClusterRole", Name: TeamRole}
	got := holders([]rbacv1.RoleBinding{
		{RoleRef: team, Subjects: user("b")},
		{RoleRef: rbacv1.RoleRef{Kind: "Role", Name: TeamRole}, Subjects: user("namesake")},
		{RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: user("viewer")},
	}, []rbacv1.ClusterRoleBinding{{RoleRef: team, Subjects: append(user("b"), user("a")...)}})
	if diff := cmp.Diff(append(user("a"), user("b")...), got); diff != "" {
		t.Error(diff)
	}
}
