// Package access lets whoever holds the team role in a namespace read the
// kubeconfigs there. The role itself cannot: Kamaji keeps each cluster's CA key
// and datastore credentials in the same namespace, and RBAC has no name patterns.
package access

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/controller/scope"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/names"
)

// Setup adds the controller that keeps a Role and a RoleBinding for each ControlPlane.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	r := reconciler{kube: mgr.GetClient(), controlPlanes: s.ControlPlanes}
	return builder.ControllerManagedBy(mgr).
		Named("kubeconfig-access-"+s.Name).
		WithOptions(o.ControllerOptions()).
		For(s.ControlPlanes.New()).
		Owns(&rbacv1.Role{}).
		Owns(&rbacv1.RoleBinding{}).
		Watches(&rbacv1.RoleBinding{}, handler.EnqueueRequestsFromMapFunc(r.affected)).
		Watches(&rbacv1.ClusterRoleBinding{}, handler.EnqueueRequestsFromMapFunc(r.affected)).
		Complete(r)
}

type reconciler struct {
	kube          client.Client
	controlPlanes scope.Kind[scope.ControlPlane]
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cp, err := r.controlPlanes.Get(ctx, r.kube, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if cp.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, nil // The garbage collector takes both.
	}
	var local rbacv1.RoleBindingList
	var global rbacv1.ClusterRoleBindingList
	if err := r.kube.List(ctx, &local, client.InNamespace(cp.HostNamespace())); err != nil {
		return reconcile.Result{}, fmt.Errorf("cannot list role bindings: %w", err)
	}
	if err := r.kube.List(ctx, &global); err != nil {
		return reconcile.Result{}, fmt.Errorf("cannot list cluster role bindings: %w", err)
	}

	meta := metav1.ObjectMeta{Namespace: cp.HostNamespace(), Name: "skerry:kubeconfig:" + names.OnHost(cp)}
	role, binding := &rbacv1.Role{ObjectMeta: meta}, &rbacv1.RoleBinding{ObjectMeta: meta}
	// Only what was published counts. The spec may name a Secret that is another's.
	if err := r.keep(ctx, cp, role, func() { role.Rules = rules(cp.Observation().KubeconfigSecrets) }); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, r.keep(ctx, cp, binding, func() {
		binding.RoleRef = rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name}
		binding.Subjects = holders(local.Items, global.Items)
	})
}

func (r reconciler) keep(ctx context.Context, cp scope.ControlPlane, object client.Object, fill func()) error {
	_, err := controllerutil.CreateOrUpdate(ctx, r.kube, object, func() error {
		fill()
		return controllerutil.SetControllerReference(cp, object, r.kube.Scheme(), controllerutil.WithBlockOwnerDeletion(false))
	})
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", object.GetName(), err)
	}
	return nil
}

// affected returns the control planes whose readers a binding may have changed.
func (r reconciler) affected(ctx context.Context, object client.Object) []reconcile.Request {
	var ref rbacv1.RoleRef
	switch binding := object.(type) {
	case *rbacv1.RoleBinding:
		ref = binding.RoleRef
	case *rbacv1.ClusterRoleBinding:
		ref = binding.RoleRef
	}
	if !isTeamRole(ref) {
		return nil
	}
	all, err := r.controlPlanes.List(ctx, r.kube, client.UnsafeDisableDeepCopy)
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot follow a change to the team role's holders")
	}
	var requests []reconcile.Request
	for _, cp := range all {
		if object.GetNamespace() == "" || object.GetNamespace() == cp.HostNamespace() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(cp)})
		}
	}
	return requests
}
