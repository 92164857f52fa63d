// Package backups reconciles ClusterBackups and ClusterRestores. Each reconcile
// takes the step that is due and records it in the status, so the provider may
// stop at any moment. Volumes are copied by Jobs, which are polled.
package backups

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host/datastore"
	"github.com/skerry-dev/skerry/internal/host/volumes"
	"github.com/skerry-dev/skerry/internal/scope"
)

const (
	finalizer = "skerry.dev/backup"
	// workers bounds the provider's memory, since each may hold a page of etcd and a part of an upload.
	workers = 4
	// stepTimeout bounds one reconcile, which may stream a whole archive.
	stepTimeout = 30 * time.Minute
	poll        = time.Second
)

type controller struct {
	setup.Options
	kube client.Client
	// live reads what a step is decided on. A cache might show a step that has already been taken.
	live client.Reader
}

// Setup adds the controllers. Backups are of the namespaced scope only.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	if s.ClusterScoped {
		return nil
	}
	c, options := controller{o, mgr.GetClient(), mgr.GetAPIReader()}, o.ControllerOptions()
	options.MaxConcurrentReconciles, options.ReconciliationTimeout = workers, stepTimeout
	named := func(name string) *builder.Builder {
		return builder.ControllerManagedBy(mgr).Named(name).WithOptions(options)
	}
	specChanged := builder.WithPredicates(predicate.GenerationChangedPredicate{})
	byCluster := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		key := client.ObjectKey{Namespace: object.GetNamespace(), Name: controlplane.ClusterName(object)}
		if b, ok := object.(*v1alpha1.ClusterBackup); ok {
			key.Name = b.Spec.ClusterRef.Name
		}
		return []reconcile.Request{{NamespacedName: key}}
	})
	return errors.Join(
		named("backup").
			Watches(&v1alpha1.ClusterBackup{}, byCluster, specChanged).
			Watches(s.ControlPlanes.New(), byCluster, builder.WithPredicates(scheduleChanged)).
			Complete(reconcile.Func(c.reconcileCluster)),
		named("restore").For(&v1alpha1.ClusterRestore{}, specChanged).Complete(reconcile.Func(c.reconcileRestore)),
		named("backup-import").For(&corev1.Namespace{}, specChanged).
			Watches(&catalogv1.Catalog{}, handler.EnqueueRequestsFromMapFunc(c.everyNamespace), specChanged).
			Complete(reconcile.Func(c.importBackups)),
	)
}

// A failure is an error that another try will not change.
type failure struct{ error }

func failf(format string, args ...any) error { return failure{fmt.Errorf(format, args...)} }

func permanent(err error) bool {
	_, is := errors.AsType[failure](err)
	return is || backup.Unreadable(err) || errors.Is(err, volumes.ErrFailed) || errors.Is(err, datastore.ErrNotEtcd)
}

// hold adds or removes the finalizer.
func (c controller) hold(ctx context.Context, object client.Object, held bool) error {
	change := controllerutil.RemoveFinalizer
	if held {
		change = controllerutil.AddFinalizer
	}
	if !change(object, finalizer) {
		return nil
	}
	return c.kube.Update(ctx, object)
}
