package oidc

import (
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
)

// MaxAccesses is how many ClusterAccesses a cluster has at a time.
const MaxAccesses = 128

// AccessGroup names both the group in the certificate of a ClusterAccess and its
// binding. No other certificate has that group, so deleting the binding revokes this one.
func AccessGroup(access *v1alpha1.ClusterAccess) string { return "skerry:access:" + string(access.UID) }

// AccessExpires is when a ClusterAccess ends.
func AccessExpires(access *v1alpha1.ClusterAccess) time.Time {
	return access.CreationTimestamp.Add(access.Spec.TTL.Duration)
}

// AccessBindings returns a binding for each ClusterAccess that was granted for a ControlPlane.
func AccessBindings(all []v1alpha1.ClusterAccess, controlPlane types.UID, now time.Time) []Binding {
	var bindings []Binding
	for i := range all {
		access := &all[i]
		if access.Status.ControlPlaneUID != string(controlPlane) || access.DeletionTimestamp != nil || !now.Before(AccessExpires(access)) {
			continue
		}
		role := access.Spec.Role
		if role == "admin" {
			role = "cluster-admin"
		}
		bindings = append(bindings, Binding{
			Name: AccessGroup(access), Role: role,
			Subjects: []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: AccessGroup(access)}},
		})
	}
	return bindings
}
