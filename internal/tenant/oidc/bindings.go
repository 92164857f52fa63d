// Package oidc binds groups to roles in a tenant: an identity provider's, and those of short-lived kubeconfigs.
package oidc

import (
	"context"
	"fmt"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/names"
)

const (
	// label marks the bindings that Skerry keeps. Others are the tenant's own.
	label = "skerry.dev/oidc"
	// maxBindings is well above the most that a spec and the ClusterAccesses can ask for.
	maxBindings = 256
)

// A Binding is what matters of a ClusterRoleBinding.
type Binding struct {
	Name, Role string
	Subjects   []rbacv1.Subject
}

func (b Binding) equal(other Binding) bool {
	return b.Name == other.Name && b.Role == other.Role && slices.Equal(b.Subjects, other.Subjects)
}

// Changes turn the bindings that exist into those that are wanted. One that
// differs is deleted and made anew, since its role cannot be edited.
type Changes struct {
	Delete, Create []Binding
}

// None reports whether the bindings are as they should be.
func (c Changes) None() bool { return len(c.Delete)+len(c.Create) == 0 }

// Compare returns the changes that spec, which may be nil, and further bindings call for.
func Compare(spec *infra.OIDC, existing []Binding, further ...Binding) Changes {
	wanted := append(bindingsFor(spec), further...)
	without := func(these, those []Binding) []Binding {
		return slices.DeleteFunc(slices.Clone(these), func(b Binding) bool { return slices.ContainsFunc(those, b.equal) })
	}
	return Changes{Delete: without(existing, wanted), Create: without(wanted, existing)}
}

// bindingsFor gives each group and role a binding of its own, so that an edit
// takes nothing from the other groups even for a moment.
func bindingsFor(spec *infra.OIDC) []Binding {
	if spec == nil {
		return nil
	}
	byName := map[string]Binding{}
	for _, group := range spec.Groups {
		name := "skerry:oidc:" + names.Derive(group.Name+"-"+group.ClusterRole, group.Name, group.ClusterRole)
		byName[name] = Binding{
			Name: name, Role: group.ClusterRole,
			Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: kamaji.OIDCPrefix + group.Name}},
		}
	}
	var bindings []Binding
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		bindings = append(bindings, byName[name])
	}
	return bindings
}

// List returns the bindings that Skerry keeps in a tenant.
func List(ctx context.Context, tenant kubernetes.Interface) ([]Binding, error) {
	list, err := tenant.RbacV1().ClusterRoleBindings().List(ctx, metav1.ListOptions{LabelSelector: label, Limit: maxBindings})
	if err != nil {
		return nil, fmt.Errorf("cannot list ClusterRoleBindings: %w", err)
	}
	var bindings []Binding
	for _, b := range list.Items[:min(len(list.Items), maxBindings)] {
		// Two subjects are enough to tell that it differs.
		bindings = append(bindings, Binding{Name: b.Name, Role: b.RoleRef.Name, Subjects: slices.Clone(b.Subjects[:min(len(b.Subjects), 2)])})
	}
	return bindings, nil
}

// Apply makes the changes.
func Apply(ctx context.Context, tenant kubernetes.Interface, changes Changes) error {
	bindings := tenant.RbacV1().ClusterRoleBindings()
	// One that has lost its label still holds its name.
	for _, b := range slices.Concat(changes.Delete, changes.Create) {
		if err := bindings.Delete(ctx, b.Name, metav1.DeleteOptions{}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("cannot delete ClusterRoleBinding %.100s: %w", b.Name, err)
		}
	}
	for _, b := range changes.Create {
		if _, err := bindings.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: b.Name, Labels: map[string]string{label: "true"}},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: b.Role},
			Subjects:   b.Subjects,
		}, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("cannot create ClusterRoleBinding %s: %w", b.Name, err)
		}
	}
	return nil
}
