package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/retention"
	"github.com/skerry-dev/skerry/internal/scope"
)

// AnnotationRestore, on a ControlPlane, names the ClusterRestore that keeps it asleep.
const AnnotationRestore = "skerry.dev/restore"

// ClusterName is the name by which backups and restores refer to a control plane.
func ClusterName(cp metav1.Object) string {
	return cmp.Or(cp.GetLabels()[names.LabelCluster], cp.GetName())
}

// Named returns the ControlPlanes of the clusters that a reference may mean.
func Named(ctx context.Context, reader client.Reader, namespace string, ref v1alpha1.ClusterReference) ([]scope.ControlPlane, error) {
	all, err := scope.Namespaced.ControlPlanes.List(ctx, reader, client.InNamespace(namespace))
	return slices.DeleteFunc(all, func(cp scope.ControlPlane) bool {
		return ClusterName(cp) != ref.Name || cp.GetDeletionTimestamp() != nil || ref.Kind != "" && cp.GetLabels()[names.LabelClusterKind] != ref.Kind
	}), err
}

// AwaitsFirstRestore reports whether a control plane is being made from a backup, and so has nothing to lose.
func AwaitsFirstRestore(cp scope.ControlPlane) bool {
	_, identified := cp.GetAnnotations()[annotationIdentity]
	return !identified && cp.Parameters().RestoreFrom != nil && cp.GetAnnotations()[AnnotationRestore] == cp.GetName()
}

// SetRestored has a control plane's identity recorded anew. With interrupted,
// the name of a restore that stopped halfway, the cluster counts as lost.
func SetRestored(cp metav1.Object, interrupted string) {
	encoded, _ := json.Marshal(identity{Interrupted: interrupted})
	cp.GetAnnotations()[annotationIdentity] = string(encoded)
}

func (e *external) observeBackups(ctx context.Context, cp scope.ControlPlane, s *snapshot) error {
	if e.scope.ClusterScoped {
		s.cannotBackUp = s.spec.Backup != nil || s.spec.RestoreFrom != nil
		return nil
	}
	backups := &v1alpha1.ClusterBackupList{}
	if err := e.kube.List(ctx, backups, client.InNamespace(cp.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("cannot list the ClusterBackups: %w", err)
	}
	s.backups = retention.Of(backups.Items, s.name, cp.Observation().ClusterUID)

	s.restore = cp.GetAnnotations()[AnnotationRestore]
	if _, identified := cp.GetAnnotations()[annotationIdentity]; s.spec.RestoreFrom != nil && !identified && s.tcp == nil && len(s.published) == 0 {
		s.restore = cp.GetName()
	}
	if s.restore == "" {
		return nil
	}
	restore := &v1alpha1.ClusterRestore{}
	err := e.kube.Get(ctx, client.ObjectKey{Namespace: cp.GetNamespace(), Name: s.restore}, restore)
	s.restoreMissing, s.restoreStatus = apierrors.IsNotFound(err) && s.restore == cp.GetName() && s.spec.RestoreFrom != nil, restore.Status
	return client.IgnoreNotFound(err)
}

// startFirstRestore also runs after a team has deleted a failed one, to try again.
func (e *external) startFirstRestore(ctx context.Context, cp scope.ControlPlane) error {
	if !e.plan.firstRestore {
		return nil
	}
	restore := &v1alpha1.ClusterRestore{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: cp.GetNamespace(), Name: cp.GetName(),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: infra.GroupVersion.String(), Kind: infra.ControlPlaneKind, Name: cp.GetName(), UID: cp.GetUID()}},
		},
		Spec: v1alpha1.ClusterRestoreSpec{
			ClusterRef: v1alpha1.ClusterReference{Name: ClusterName(cp), Kind: cp.GetLabels()[names.LabelClusterKind]},
			Backup:     cp.Parameters().RestoreFrom.Backup,
		},
	}
	if err := e.kube.Create(ctx, restore); client.IgnoreAlreadyExists(err) != nil {
		return fmt.Errorf("cannot create the ClusterRestore: %w", err)
	}
	return nil
}

func (p *plan) decideRestore(s *snapshot) {
	if s.cannotBackUp {
		p.obstacles = append(p.obstacles, "backup and restoreFrom need a namespaced ControlPlane: remove them")
	}
	if p.firstRestore = s.restoreMissing; s.restore != "" {
		parts := []string{"ClusterRestore " + s.restore, string(s.restoreStatus.Phase), s.restoreStatus.Message}
		p.obstacles = append(p.obstacles, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
	}
}

func backedUpCondition(s *snapshot) xpv2.Condition {
	switch last := s.backups.LastFinished(); {
	case last == nil:
		return condition(infra.TypeBackedUp, corev1.ConditionFalse, "NoBackup", "")
	case last.Status.Phase == v1alpha1.PhaseFailed:
		return condition(infra.TypeBackedUp, corev1.ConditionFalse, "BackupFailed", last.Name+": "+last.Status.Message)
	case !retention.Good(last.Status):
		return condition(infra.TypeBackedUp, corev1.ConditionFalse, "RehearsalFailed", last.Name+": "+last.Status.Rehearsal.Message)
	default:
		return condition(infra.TypeBackedUp, corev1.ConditionTrue, "Completed", "")
	}
}

// referredTo wakes the ControlPlanes that a ClusterAccess, ClusterBackup or ClusterRestore names.
func referredTo(cache client.Reader) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) (requests []reconcile.Request) {
		var cluster string
		switch o := object.(type) {
		case *v1alpha1.ClusterBackup:
			cluster = o.Spec.ClusterRef.Name
		case *v1alpha1.ClusterAccess:
			cluster = o.Spec.ClusterRef.Name
		case *v1alpha1.ClusterRestore:
			cluster = o.Spec.ClusterRef.Name
		}
		// If the cache cannot be read, the next resync makes up for it.
		all, _ := scope.Namespaced.ControlPlanes.List(ctx, cache, client.InNamespace(object.GetNamespace()), client.UnsafeDisableDeepCopy)
		for _, cp := range all {
			if ClusterName(cp) == cluster {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(cp)})
			}
		}
		return requests
	})
}
