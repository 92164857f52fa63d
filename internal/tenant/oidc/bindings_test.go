package oidc

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
)

func TestOnlyBindingsThatDifferAreChanged(t *testing.T) {
	spec := &infra.OIDC{Groups: []infra.OIDCGroup{
		{Name: "a-b", ClusterRole: "c"}, {Name: "a", ClusterRole: "b-c"}, {Name: "a", ClusterRole: "b-c"}, {Name: "system:masters", ClusterRole: "view"},
	}}
	existing := Compare(spec, nil).Create
	if len(existing) != 3 || existing[2].Subjects[0].Name != "oidc:system:masters" {
		t.Fatalf("bindings = %+v; want three, for prefixed groups", existing)
	}
	if changes := Compare(spec, existing); !changes.None() {
		t.Errorf("at rest: %+v", changes)
	}
	existing[0].Subjects = append(existing[0].Subjects, rbacv1.Subject{Kind: rbacv1.UserKind, Name: "added"})
	if changes := Compare(spec, existing); len(changes.Delete) != 1 || len(changes.Create) != 1 {
		t.Errorf("after an edit: %+v", changes)
	}
	if changes := Compare(nil, existing); len(changes.Delete) != 3 || len(changes.Create) != 0 {
		t.Errorf("without OIDC: %+v", changes)
	}
}
