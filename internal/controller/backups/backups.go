package backups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/scope"
)

// A backup that only meets errors gives up sooner than one that copies large volumes.
const (
	errorTimeout  = time.Hour
	backupTimeout = 24 * time.Hour
)

// reconcileCluster serves all backups of one cluster name. Its requests are
// therefore the lock on that name's folder in the store.
func (c controller) reconcileCluster(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	list := &v1alpha1.ClusterBackupList{}
	if err := c.kube.List(ctx, list, client.InNamespace(request.Namespace)); err != nil {
		return reconcile.Result{}, err
	}
	all := slices.DeleteFunc(list.Items, func(b v1alpha1.ClusterBackup) bool { return b.Spec.ClusterRef.Name != request.Name })
	slices.SortStableFunc(all, func(a, b v1alpha1.ClusterBackup) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	var due []*v1alpha1.ClusterBackup
	for i := range all {
		if b := &all[i]; hasWork(b) {
			if err := c.live.Get(ctx, client.ObjectKeyFromObject(b), b); err == nil {
				due = append(due, b)
			} else if client.IgnoreNotFound(err) != nil {
				return reconcile.Result{}, err
			}
		}
	}

	next, err := c.schedule(ctx, request.NamespacedName, all)
	for _, b := range due {
		// Another that runs has the volumes' repositories to itself.
		busy := slices.ContainsFunc(due, func(other *v1alpha1.ClusterBackup) bool {
			return other != b && other.Status.Phase == v1alpha1.PhaseRunning && other.DeletionTimestamp == nil
		})
		err = errors.Join(err, client.IgnoreNotFound(c.reconcileBackup(ctx, b, busy)))
		next = poll
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

func hasWork(b *v1alpha1.ClusterBackup) bool {
	return b.DeletionTimestamp != nil || !b.Status.Phase.Finished() || wantsRehearsal(b)
}

func (c controller) reconcileBackup(ctx context.Context, b *v1alpha1.ClusterBackup, busy bool) error {
	if b.DeletionTimestamp != nil {
		return c.deleteBackup(ctx, b, busy)
	}
	if err := c.hold(ctx, b, true); err != nil {
		return err
	}
	before := b.Status.DeepCopy()
	var err error
	if wantsRehearsal(b) {
		err = c.advanceRehearsal(ctx, b)
	} else if !b.Status.Phase.Finished() {
		err = c.advanceBackup(ctx, b, busy)
	}
	if !equality.Semantic.DeepEqual(before, &b.Status) {
		err = errors.Join(err, c.kube.Status().Update(ctx, b))
	}
	return err
}

func (c controller) advanceBackup(ctx context.Context, b *v1alpha1.ClusterBackup, busy bool) error {
	if b.Status.Phase == "" {
		b.Status.Phase, b.Status.Scheduled = v1alpha1.PhasePending, b.Labels[labelScheduled] == "true"
	}
	step := c.take
	if imported(b) {
		step = c.adoptImported
	}
	waits, err := step(ctx, b, busy)
	if b.Status.Message = waits; err != nil {
		b.Status.Message = err.Error()
	}

	age := c.Clock.Since(b.CreationTimestamp.Time)
	stuck := age > backupTimeout || age > errorTimeout && err != nil && b.Status.Objects.SHA256 == ""
	if b.Status.Phase.Finished() || !permanent(err) && (!stuck || imported(b)) {
		return err
	}
	if err := c.cleanUp(ctx, b); err != nil {
		return err
	}
	if b.Status.Phase == v1alpha1.PhaseRunning {
		// The store may be what has failed. Without a manifest, what stays there is no backup.
		_ = c.deleteFromStore(ctx, b)
	}
	b.Status.Phase = v1alpha1.PhaseFailed
	return nil
}

// cleanUp removes what a backup and its rehearsal have made on the host.
func (c controller) cleanUp(ctx context.Context, b *v1alpha1.ClusterBackup) error {
	h, err := c.hostOf(ctx, b.Namespace, b.Spec.ClusterRef)
	if err != nil {
		return err
	}
	return errors.Join(c.operation(h, b).Clean(ctx), client.IgnoreNotFound(h.Live.Delete(ctx, c.scratch(b))))
}

func (c controller) deleteBackup(ctx context.Context, b *v1alpha1.ClusterBackup, busy bool) error {
	wanted, err := c.deletionIsMeant(ctx, b)
	if err != nil {
		return err
	}
	if err := c.cleanUp(ctx, b); err != nil {
		return err
	}
	if stored := imported(b) || b.Status.Checked != nil || b.Status.Phase == v1alpha1.PhaseRunning; wanted && stored {
		restores := &v1alpha1.ClusterRestoreList{}
		if err := c.live.List(ctx, restores, client.InNamespace(b.Namespace)); err != nil {
			return err
		}
		if busy || slices.ContainsFunc(restores.Items, func(r v1alpha1.ClusterRestore) bool { return r.Spec.Backup == b.Name && !r.Status.Phase.Finished() }) {
			return nil
		}
		if err := c.deleteFromStore(ctx, b); err != nil && !errors.Is(err, errNoStore) {
			return err
		}
	}
	return c.hold(ctx, b, false)
}

// deletionIsMeant is false for a backup that only goes with its namespace, or with Skerry.
func (c controller) deletionIsMeant(ctx context.Context, b *v1alpha1.ClusterBackup) (bool, error) {
	kind := &extv1.CustomResourceDefinition{}
	if err := c.live.Get(ctx, client.ObjectKey{Name: "clusterbackups." + v1alpha1.GroupVersion.Group}, kind); err != nil {
		return false, fmt.Errorf("cannot read the definition of ClusterBackup: %w", err)
	}
	going, err := scope.ParentGoing(ctx, c.live, b)
	return !going && kind.DeletionTimestamp == nil, err
}

func (c controller) deleteFromStore(ctx context.Context, b *v1alpha1.ClusterBackup) error {
	store, err := c.openStore(ctx, b.Namespace)
	if err != nil {
		return err
	}
	defer store.Close()
	if err := store.Delete(ctx, store.At(b.Spec.ClusterRef.Name, b.Name)); err != nil {
		return err
	}
	return store.PruneVolumes(ctx, b.Spec.ClusterRef.Name)
}
