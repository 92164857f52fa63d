// Package revisions rolls changes of the Catalog and of Skerry out. It keeps a
// CatalogRevision for each, and records on every cluster's ControlPlane which
// one the functions are to compose it with.
package revisions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/host/staging"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/waves"
	"github.com/skerry-dev/skerry/internal/scope"
)

// settle folds changes into one reconcile, each of which reads the whole fleet.
const settle = time.Second

// countEvery limits updates of only the count of pending clusters. Crossplane
// composes every cluster again on each update of a revision.
const countEvery = time.Minute

var only = reconcile.Request{NamespacedName: client.ObjectKey{Name: catalogv1.Name}}

// Setup adds the controller. Functions compose clusters in the namespaced scope only.
func Setup(mgr manager.Manager, o setup.Options, s scope.Scope) error {
	if s.ClusterScoped {
		return nil
	}
	r := &reconciler{Options: o, kube: mgr.GetClient(), events: setup.NewRecorder(mgr, "revisions"), written: map[types.UID]string{}}
	toOnly := func(context.Context, client.Object) []reconcile.Request { return []reconcile.Request{only} }
	// A cluster that is created just after its Catalog should find the revision stable.
	wake, wakeNow := setup.EnqueueAfter(settle, toOnly), handler.EnqueueRequestsFromMapFunc(toOnly)
	b := builder.ControllerManagedBy(mgr).Named("revisions").WithOptions(o.ControllerOptions()).
		// A host may have no Catalog, and a new release has new defaults all the same.
		WatchesRawSource(source.Func(func(_ context.Context, queue setup.Queue) error {
			queue.Add(only)
			return nil
		})).
		Watches(&catalogv1.Catalog{}, wakeNow).Watches(&catalogv1.CatalogRevision{}, wakeNow)
	ofClusters := builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return metav1.GetControllerOfNoCopy(o) != nil }))
	for _, kind := range []resource.Managed{s.ControlPlanes.New(), s.NodePools.New(), s.Addons.New()} {
		b.Watches(kind, wake, ofClusters)
	}
	return b.Complete(r)
}

type reconciler struct {
	setup.Options
	kube   client.Client
	events event.Recorder
	// written has the resource version of each write that the cache has yet to show.
	written    map[types.UID]string
	reportedAt time.Time
}

func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	site, siteErr := catalog.Load(ctx, r.kube)
	revisions, revisionsErr := catalog.LoadRevisions(ctx, r.kube)
	clusters, clustersErr := staging.Read(ctx, r.kube)
	if err := errors.Join(siteErr, revisionsErr, clustersErr); err != nil {
		return reconcile.Result{}, err
	}
	target := revisions.Named(site.Revision().Name)
	if target == nil {
		return reconcile.Result{RequeueAfter: settle}, client.IgnoreAlreadyExists(r.kube.Create(ctx, site.Revision().DeepCopy()))
	}
	if r.cacheIsBehind(revisions, clusters) {
		return reconcile.Result{RequeueAfter: settle}, nil
	}

	now := r.Clock.Now()
	snapshot, err := staging.Snapshot(site, revisions, clusters, now)
	if err != nil {
		return reconcile.Result{RequeueAfter: r.Resync}, r.report(ctx, target, catalogv1.CatalogRevisionStatus{
			Phase: catalogv1.RolloutHalted, Message: err.Error(), Promotion: target.Status.Promotion,
		})
	}
	plan := waves.Plan(snapshot, now)
	status := catalogv1.CatalogRevisionStatus{
		Phase: plan.Phase, Wave: plan.Wave, Pending: int32(plan.Pending), Message: plan.Message, Promotion: target.Status.Promotion,
	}
	if plan.Promote {
		status.Promotion = cmp.Or(revisions.Stable(), target).Status.Promotion + 1
	}
	next, uncounted := r.Resync, status
	uncounted.Pending = target.Status.Pending
	if wait := countEvery - now.Sub(r.reportedAt); wait > 0 && uncounted == target.Status && uncounted != status {
		next, status = wait, uncounted
	}
	if err := r.report(ctx, target, status); err != nil {
		return reconcile.Result{}, err
	}
	for _, update := range plan.Records {
		if err := r.record(ctx, clusters[update.Cluster].ControlPlane, update.Record); err != nil {
			return reconcile.Result{}, err
		}
	}

	if !plan.Wake.IsZero() {
		next = min(next, plan.Wake.Sub(now))
	}
	if err := r.retire(ctx, revisions, snapshot); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// cacheIsBehind keeps a plan from missing a cluster that was just given a change, and giving it to another.
func (r *reconciler) cacheIsBehind(revisions catalog.Revisions, clusters []*staging.Cluster) bool {
	behind := func(o client.Object) bool {
		last, ok := r.written[o.GetUID()]
		if !ok {
			return false
		}
		order, err := resourceversion.CompareResourceVersion(o.GetResourceVersion(), last)
		return err == nil && order < 0
	}
	if slices.ContainsFunc(clusters, func(c *staging.Cluster) bool { return behind(c.ControlPlane) }) ||
		slices.ContainsFunc(revisions, func(revision catalogv1.CatalogRevision) bool { return behind(&revision) }) {
		return true
	}
	clear(r.written)
	return false
}

func (r *reconciler) record(ctx context.Context, cached scope.ControlPlane, record waves.Record) error {
	cp := cached.DeepCopyObject().(scope.ControlPlane)
	cp.GetAnnotations()[names.AnnotationRollout] = waves.Encode(record)
	if err := r.kube.Patch(ctx, cp, client.MergeFrom(cached)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cannot record the revision of ControlPlane %s: %w", client.ObjectKeyFromObject(cp), err)
	}
	r.written[cp.GetUID()] = cp.GetResourceVersion()
	return nil
}

func (r *reconciler) report(ctx context.Context, cached *catalogv1.CatalogRevision, status catalogv1.CatalogRevisionStatus) error {
	if status == cached.Status {
		return nil
	}
	revision := cached.DeepCopy()
	revision.Status = status
	if err := r.kube.Status().Update(ctx, revision); err != nil {
		return fmt.Errorf("cannot write the status of CatalogRevision %s: %w", revision.Name, err)
	}
	r.written[revision.UID], r.reportedAt = revision.ResourceVersion, r.Clock.Now()
	if status.Phase == catalogv1.RolloutHalted && cached.Status.Phase != status.Phase {
		r.events.Event(revision, event.Warning("Halted", errors.New(status.Message)))
	}
	return nil
}

// retire marks the earlier revisions, and deletes those that no cluster follows.
func (r *reconciler) retire(ctx context.Context, revisions catalog.Revisions, s waves.Snapshot) (err error) {
	for i := range revisions {
		switch revision := &revisions[i]; {
		case revision.Name == s.Target:
		case revision.Name == s.Stable || slices.ContainsFunc(s.Clusters, func(c waves.Cluster) bool { return c.Revision == revision.Name }):
			err = errors.Join(err, r.report(ctx, revision, catalogv1.CatalogRevisionStatus{Phase: catalogv1.RolloutSuperseded, Promotion: revision.Status.Promotion}))
		default:
			err = errors.Join(err, client.IgnoreNotFound(r.kube.Delete(ctx, revision.DeepCopy())))
		}
	}
	return err
}
