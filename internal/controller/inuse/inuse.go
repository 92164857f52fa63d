// Package inuse tells the chart's admission policies which packages, kinds and
// namespaces clusters depend on. A policy cannot list objects, so it reads a
// summary that this controller keeps in an EnvironmentConfig.
package inuse

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/scope"
)

// Name is the EnvironmentConfig's name. Its data has a summary for each scope.
const Name = "skerry-in-use"

// Setup adds the controller that keeps one scope's summary.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	only := reconcile.Request{NamespacedName: client.ObjectKey{Name: Name}}
	b := builder.ControllerManagedBy(mgr).
		Named("in-use-" + s.Name).
		WithOptions(o.ControllerOptions()).
		// With no resource left, no event would correct an earlier run's summary.
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			queue.Add(only)
			return nil
		}))
	// Each reconcile reads every resource, so one serves a second's changes.
	wake := setup.EnqueueAfter(time.Second, func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{only} })
	matters := builder.WithPredicates(predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		return !reflect.DeepEqual(summarize([]user{e.ObjectOld.(user)}), summarize([]user{e.ObjectNew.(user)}))
	}})
	for _, kind := range []client.Object{s.ControlPlanes.New(), s.NodePools.New(), s.GPUDevices.New(), s.Addons.New()} {
		b = b.Watches(kind, wake, matters)
	}
	return b.Complete(reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		users, err := list(ctx, mgr.GetClient(), s)
		if err == nil {
			err = publish(ctx, mgr.GetClient(), s.Name, summarize(users))
		}
		if err != nil {
			return reconcile.Result{}, err
		}
		return reconcile.Result{RequeueAfter: o.Resync}, nil
	}))
}

func list(ctx context.Context, reader client.Reader, s scope.Scope) (users []user, err error) {
	for _, all := range []resource.ManagedList{s.ControlPlanes.NewList(), s.NodePools.NewList(), s.GPUDevices.NewList(), s.Addons.NewList()} {
		err = errors.Join(err, reader.List(ctx, all, client.UnsafeDisableDeepCopy))
		for _, item := range all.GetItems() {
			users = append(users, item.(user))
		}
	}
	return users, err
}

func publish(ctx context.Context, kube client.Client, key string, s summary) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&s)
	if err != nil {
		return err
	}
	desired := &unstructured.Unstructured{Object: map[string]any{"data": map[string]any{key: content}}}
	desired.SetAPIVersion("apiextensions.crossplane.io/v1beta1")
	desired.SetKind("EnvironmentConfig")
	desired.SetName(Name)

	stored := desired.DeepCopy()
	if err := kube.Get(ctx, client.ObjectKey{Name: Name}, stored); err == nil {
		if current, _, _ := unstructured.NestedMap(stored.Object, "data", key); reflect.DeepEqual(current, content) {
			return nil
		}
	}
	// Each scope applies as an owner of its own, which leaves the other's summary.
	if err := kube.Apply(ctx, client.ApplyConfigurationFromUnstructured(desired), client.FieldOwner("skerry-"+key), client.ForceOwnership); err != nil {
		return fmt.Errorf("cannot write the EnvironmentConfig %s: %w", Name, err)
	}
	return nil
}
