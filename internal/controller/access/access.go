// Package access lets whoever holds the team role in a namespace read the
// kubeconfigs there. The role itself cannot: Kamaji keeps each cluster's CA key
// and datastore credentials in the same namespace, and RBAC has no name patterns.
package access

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Setup adds the controllers that keep a Role and a RoleBinding for each cluster.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	r := reconciler{granter{mgr.GetClient()}, s.ControlPlanes}
	b := builder.ControllerManagedBy(mgr).Named("kubeconfig-access-" + s.Name).For(s.ControlPlanes.New())
	if err := watchGrants(b, o, r.affected).Complete(r); err != nil || s.ClusterScoped {
		return err
	}
	return setupComposed(mgr, o)
}

// watchGrants has a controller follow what it wrote, and the team role's holders.
// affected gets the namespace of a binding, which is empty for the cluster's.
func watchGrants(b *builder.Builder, o setup.Options, affected func(context.Context, string) ([]reconcile.Request, error)) *builder.Builder {
	holdersChanged := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, binding client.Object) []reconcile.Request {
		if !bindsTeamRole(binding) {
			return nil
		}
		requests, err := affected(ctx, binding.GetNamespace())
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot follow a change to the team role's holders")
		}
		return requests
	})
	return b.WithOptions(o.ControllerOptions()).
		Owns(&rbacv1.Role{}).
		Owns(&rbacv1.RoleBinding{}).
		Watches(&rbacv1.RoleBinding{}, holdersChanged).
		Watches(&rbacv1.ClusterRoleBinding{}, holdersChanged)
}

type reconciler struct {
	granter

	controlPlanes scope.Kind[scope.ControlPlane]
}

func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	cp, err := r.controlPlanes.Get(ctx, r.kube, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	meta := metav1.ObjectMeta{Namespace: cp.HostNamespace(), Name: "skerry:kubeconfig:" + names.OnHost(cp)}
	// Only what was published counts. The spec may name a Secret that is another's.
	return reconcile.Result{}, r.grant(ctx, cp, meta, cp.Observation().KubeconfigSecrets)
}

func (r reconciler) affected(ctx context.Context, namespace string) ([]reconcile.Request, error) {
	all, err := r.controlPlanes.List(ctx, r.kube, client.UnsafeDisableDeepCopy)
	var requests []reconcile.Request
	for _, cp := range all {
		if namespace == "" || namespace == cp.HostNamespace() {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(cp)})
		}
	}
	return requests, err
}
