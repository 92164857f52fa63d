package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
)

// A restore is one reconcile of a ClusterRestore.
type restore struct {
	controller
	*v1alpha1.ClusterRestore

	cluster  cluster
	store    *backup.Store
	manifest *backup.Manifest
}

// steps says what each phase does, and which follows once it waits for nothing.
var steps = map[v1alpha1.OperationPhase]struct {
	take func(*restore, context.Context) (waits string, err error)
	next v1alpha1.OperationPhase
}{
	v1alpha1.PhaseVerifying: {(*restore).verify, v1alpha1.PhaseStaging},
	v1alpha1.PhaseStaging:   {(*restore).stage, v1alpha1.PhaseSleeping},
	v1alpha1.PhaseSleeping:  {(*restore).sleep, v1alpha1.PhaseBackingUp},
	v1alpha1.PhaseBackingUp: {(*restore).backUp, v1alpha1.PhaseReplacing},
	v1alpha1.PhaseReplacing: {(*restore).replace, v1alpha1.PhaseWaking},
	v1alpha1.PhaseWaking:    {(*restore).wake, v1alpha1.PhaseCompleted},
}

func (c controller) reconcileRestore(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	r := &restore{controller: c, ClusterRestore: &v1alpha1.ClusterRestore{}}
	if err := c.live.Get(ctx, request.NamespacedName, r.ClusterRestore); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if r.DeletionTimestamp != nil && !r.Status.Phase.Finished() {
		if err := r.giveUp(ctx); err != nil {
			return reconcile.Result{}, err
		}
	}
	if ended := r.DeletionTimestamp != nil || r.Status.Phase.Finished(); ended {
		return reconcile.Result{}, client.IgnoreNotFound(c.hold(ctx, r.ClusterRestore, false))
	}
	if err := c.hold(ctx, r.ClusterRestore, true); err != nil {
		return reconcile.Result{}, err
	}

	before := r.Status.DeepCopy()
	err := r.advance(ctx)
	if !equality.Semantic.DeepEqual(before, &r.Status) {
		err = errors.Join(err, c.kube.Status().Update(ctx, r.ClusterRestore))
	}
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case before.Phase != r.Status.Phase:
		return reconcile.Result{RequeueAfter: poll / 100}, nil
	}
	return reconcile.Result{RequeueAfter: poll}, nil
}

func (r *restore) advance(ctx context.Context) error {
	r.Status.Phase = cmp.Or(r.Status.Phase, v1alpha1.PhaseVerifying)
	step := steps[r.Status.Phase]
	err := r.findOwnCluster(ctx)
	gone := permanent(err)
	if r.Status.Message = ""; err == nil {
		r.Status.Message, err = step.take(r, ctx)
	}
	if r.store != nil {
		r.store.Close()
	}
	if err == nil {
		if r.Status.Message == "" {
			r.Status.Phase = step.next
		}
		return nil
	}
	// Once data is being replaced, the only way out is forward.
	if r.Status.Message = err.Error(); !gone && (!permanent(err) || r.replacing()) {
		return err
	}
	if err := r.giveUp(ctx); err != nil {
		return err
	}
	r.Status.Phase = v1alpha1.PhaseFailed
	return nil
}

func (r *restore) replacing() bool {
	return r.Status.Phase == v1alpha1.PhaseReplacing || r.Status.Phase == v1alpha1.PhaseWaking
}

func (r *restore) findOwnCluster(ctx context.Context) (err error) {
	if r.cluster, err = r.findCluster(ctx, r.ClusterRestore.Namespace, r.Spec.ClusterRef); err != nil {
		return err
	}
	uid := string(r.cluster.GetUID())
	if r.Status.ControlPlaneUID = cmp.Or(r.Status.ControlPlaneUID, uid); r.Status.ControlPlaneUID != uid {
		return failf("the cluster was deleted, and another has its name: create a new ClusterRestore for that one")
	}
	return nil
}

// giveUp ends a restore that has failed or was deleted. A cluster that it has not
// changed wakes as it was. One that it was to fill for the first time stays asleep.
func (r *restore) giveUp(ctx context.Context) error {
	h, err := r.hostOf(ctx, r.ClusterRestore.Namespace, r.Spec.ClusterRef)
	if err != nil {
		return err
	}
	if err := r.operation(h, r.ClusterRestore).Clean(ctx); err != nil {
		return err
	}
	switch err := r.findOwnCluster(ctx); {
	case permanent(err):
		return nil
	case err != nil:
		return err
	case r.Status.Phase == v1alpha1.PhaseWaking:
		_, err := r.wake(ctx)
		return err
	case controlplane.AwaitsFirstRestore(r.cluster):
		return nil
	}
	return r.release(ctx, func() {
		if r.replacing() {
			controlplane.SetRestored(r.cluster, r.Name)
		}
	})
}

// release lets the cluster wake, and makes another change in the same write.
func (r *restore) release(ctx context.Context, change func()) error {
	if r.cluster.heldBy() != r.Name {
		return nil
	}
	change()
	meta.RemoveAnnotations(r.cluster, controlplane.AnnotationRestore)
	if err := r.kube.Update(ctx, r.cluster.ControlPlane); err != nil {
		return fmt.Errorf("cannot wake the cluster: %w", err)
	}
	return nil
}

// open reads the backup's manifest, or says what it waits for.
func (r *restore) open(ctx context.Context) (waits string, err error) {
	b := &v1alpha1.ClusterBackup{}
	err = r.kube.Get(ctx, client.ObjectKey{Namespace: r.ClusterRestore.Namespace, Name: r.Spec.Backup}, b)
	switch {
	case apierrors.IsNotFound(err):
		return "", failf(`spec.backup: there is no ClusterBackup %q in this namespace: "skerry backups" lists them`, r.Spec.Backup)
	case err != nil:
		return "", err
	case b.Status.Phase == v1alpha1.PhaseFailed:
		return "", failf("spec.backup: %s has failed: %s", b.Name, b.Status.Message)
	case b.Status.Phase != v1alpha1.PhaseCompleted:
		return strings.TrimSuffix("it waits for the backup: "+b.Status.Message, ": "), nil
	}
	if r.store, err = r.openStore(ctx, b.Namespace); err != nil {
		return "", err
	}
	if r.manifest, err = r.store.ReadManifest(ctx, r.store.At(b.Spec.ClusterRef.Name, b.Name)); errors.Is(err, backup.ErrNotFound) {
		err = backup.DamagedError{Cause: errors.New("its manifest is missing from the store")}
	}
	return "", r.noteDamage(ctx, err)
}

// noteDamage keeps a damaged backup from being offered again. It returns the error that it is given.
func (r *restore) noteDamage(ctx context.Context, err error) error {
	if _, damaged := errors.AsType[backup.DamagedError](err); damaged {
		b := &v1alpha1.ClusterBackup{ObjectMeta: metav1.ObjectMeta{Namespace: r.ClusterRestore.Namespace, Name: r.Spec.Backup}}
		before := b.DeepCopy()
		b.Status.Phase, b.Status.Message = v1alpha1.PhaseFailed, err.Error()
		_ = r.kube.Status().Patch(ctx, b, client.MergeFrom(before)) // The restore's own status has the error too.
	}
	return err
}
