package faults

import (
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
)

// Each round backs a cluster up, changes it and restores it, with faults throughout.
func TestABackupAndARestoreSurviveWhateverFails(t *testing.T) {
	box, dice := harness.Sandbox(t), rand.New(rand.NewPCG(*seed, 3))
	box.NeedMinors(oldMinor)
	store, l := harness.NewStore(t), &life{T: t}
	l.create()
	l.audit()
	saboteur := newSaboteur(t, box, dice)
	complete := func(object client.Object, progress func() (v1alpha1.OperationPhase, string)) {
		must.Succeed(t, harness.Host().Create(t.Context(), object))
		for range perRound / 5 {
			store.Down.Store(dice.IntN(3) == 0)
			saboteur.strike(l.ns)
		}
		store.Down.Store(false)
		harness.Eventually(t, object.GetName(), func() error {
			err := l.ns.Refresh(object)
			if phase, message := progress(); err == nil && phase != v1alpha1.PhaseCompleted {
				err = fmt.Errorf("it is %s: %s", phase, message)
			}
			return err
		})
	}

	ref := v1alpha1.ClusterReference{Name: l.cluster.GetName()}
	for round := range max(1, *total/perRound/2) {
		name := fmt.Sprint("round-", round)
		meta, marker := metav1.ObjectMeta{Namespace: l.ns.Name, Name: name}, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
		must.Succeed(t, l.ns.Tenant(ref.Name).Create(t.Context(), marker))
		backup := &v1alpha1.ClusterBackup{ObjectMeta: meta, Spec: v1alpha1.ClusterBackupSpec{ClusterRef: ref}}
		complete(backup, func() (v1alpha1.OperationPhase, string) { return backup.Status.Phase, backup.Status.Message })

		must.Succeed(t, l.ns.Tenant(ref.Name).Delete(t.Context(), marker))
		restore := &v1alpha1.ClusterRestore{ObjectMeta: meta, Spec: v1alpha1.ClusterRestoreSpec{ClusterRef: ref, Backup: name}}
		complete(restore, func() (v1alpha1.OperationPhase, string) { return restore.Status.Phase, restore.Status.Message })
		l.survivors = 0
		l.audit()
		must.Succeed(t, l.ns.Tenant(ref.Name).Get(t.Context(), client.ObjectKeyFromObject(marker), marker))
	}
}
