package backups

import (
	"context"
	"errors"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/host/datastore"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/volumes"
	"github.com/skerry-dev/skerry/internal/names"
)

// take takes a backup's next step, and says what it waits for.
func (c controller) take(ctx context.Context, b *v1alpha1.ClusterBackup, busy bool) (waits string, err error) {
	of, findErr := c.findCluster(ctx, b.Namespace, b.Spec.ClusterRef)
	if findErr == nil && b.Status.Cluster.ControlPlane == "" {
		b.Status.Cluster.Kind, b.Status.Cluster.ControlPlane = of.GetLabels()[names.LabelClusterKind], of.onHost()
	}
	store, err := c.openStore(ctx, b.Namespace)
	if err != nil {
		return "", err
	}
	defer store.Close()
	// A backup is never overwritten. This also finds one that was completed just before a crash.
	if err := c.adopt(ctx, store, b); !errors.Is(err, backup.ErrNotFound) {
		if err != nil {
			return "", err
		}
		return "", c.cleanUp(ctx, b)
	}
	if findErr != nil {
		return "", findErr
	}

	// The backup that a restore takes first is of whatever is there.
	forRestore := of.heldBy() != "" && b.Annotations[controlplane.AnnotationRestore] == of.heldBy()
	if b.Status.Phase == v1alpha1.PhasePending {
		switch seen := of.Observation(); {
		case busy:
			return "it waits for another backup of the cluster", nil
		case forRestore:
		case of.heldBy() != "":
			return "it waits for the ClusterRestore " + of.heldBy(), nil
		case seen.Lost != "":
			return "", failf("the cluster is lost, so a backup would not bring it back: restore an earlier one")
		case seen.Version == "":
			return "it waits for the cluster's API to start", nil
		}
		if err := c.describe(ctx, of, &b.Status.Cluster); err != nil {
			return "", err
		}
		b.Status.Phase = v1alpha1.PhaseRunning
		return "the objects are being copied", nil
	}

	tcp, err := of.tenantControlPlane(ctx)
	if err != nil {
		return "", err
	}
	secrets, err := kamaji.ReadSecrets(ctx, of.host.Live, tcp)
	if err != nil {
		return "", err
	}
	if b.Status.Objects.SHA256 == "" {
		if err := c.saveObjects(ctx, store, b, of, tcp, secretsKey(secrets), forRestore); err != nil {
			return "", err
		}
		// The Jobs that follow must not start from a status that is then lost.
		if err := c.kube.Status().Update(ctx, b); err != nil {
			return "", err
		}
	}
	m := &backup.Manifest{
		Format: backup.Format, Location: store.At(b.Spec.ClusterRef.Name, b.Name), ID: string(b.UID),
		Taken: b.Status.Taken.Time, Scheduled: b.Status.Scheduled, Cluster: b.Status.Cluster, Objects: b.Status.Objects,
		Secrets: secrets.Roots(), SecretsKey: secretsKey(secrets),
	}
	if ptr.Deref(b.Spec.Volumes, true) {
		m.Volumes = store.NewVolumes(m.Location.Cluster, b.Status.Volumes)
		if waits, err := c.saveVolumes(ctx, store, m, c.operation(of.host, b)); waits != "" || err != nil {
			return waits, err
		}
	}
	if err := store.WriteManifest(ctx, m); err != nil {
		return "", err
	}
	if _, err := store.ReadManifest(ctx, m.Location); err != nil {
		return "", err
	}
	if err := c.operation(of.host, b).Clean(ctx); err != nil {
		return "", err
	}
	c.complete(b, m)
	return "", nil
}

// saveObjects writes the archive and reads it back.
func (c controller) saveObjects(
	ctx context.Context, store *backup.Store, b *v1alpha1.ClusterBackup, of cluster, tcp *kamaji.TenantControlPlane, key *backup.SecretsKey, asItIs bool,
) error {
	schema, err := datastore.Open(ctx, of.host.Live, tcp)
	if err != nil {
		return err
	}
	defer schema.Close()
	at, taken, uid := store.At(b.Spec.ClusterRef.Name, b.Name), metav1.NewTime(c.Clock.Now()).Rfc3339Copy(), ""
	objects, err := store.WriteObjects(ctx, at, func(visit backup.Visitor) (int64, error) {
		return schema.Export(ctx, func(key string, value []byte) error {
			if key == backup.KeyKubeSystem {
				uid = string(backup.UIDOf(value))
			}
			return visit(key, value)
		})
	})
	if err != nil {
		return err
	}
	// Listed after the objects were read, these include the volume of each claim among them.
	if ptr.Deref(b.Spec.Volumes, true) {
		if b.Status.Volumes, err = volumes.Describe(ctx, of.host.Live, b.Namespace, of.onHost()); err != nil {
			return err
		}
	}
	check := backup.Visitor(ignore)
	if !asItIs {
		if known := of.Observation().ClusterUID; uid == "" || known != "" && uid != known {
			return failf("the datastore does not hold the cluster's objects: restore an earlier backup")
		}
		check = backup.Rewrite{From: key}.Onto(ignore)
	}
	if err := store.ReadObjects(ctx, at, objects, check); err != nil {
		return err
	}
	b.Status.Objects, b.Status.Taken, b.Status.Cluster.UID = objects, &taken, uid
	return nil
}

func (c controller) saveVolumes(ctx context.Context, store *backup.Store, m *backup.Manifest, op volumes.Operation) (waits string, err error) {
	all := m.Volumes.Items
	if err := c.equip(ctx, &op, store, m.Volumes); err != nil || len(all) == 0 {
		return "", err
	}
	if waits, err := forEach(all, len(all), func(v v1alpha1.BackedUpVolume) (string, error) {
		return op.Snapshot(ctx, v.Name, c.Clock.Now())
	}); waits != "" || err != nil {
		return waits, err
	}
	inUse, err := store.VolumesInUse(ctx, m.Location.Cluster)
	if err != nil && !backup.Unreadable(err) {
		return "", err
	}
	return forEach(all, copiesAtOnce, func(v v1alpha1.BackedUpVolume) (string, error) {
		var keep []string
		if inUse != nil { // Otherwise a backup that cannot be read might need any snapshot.
			keep = append(inUse[path.Join(m.Volumes.Folder, v.Name)], m.ID)
		}
		return op.Save(ctx, v, store.Repository(m.Location.Cluster, m.Volumes, v.Name), m.ID, keep)
	})
}

// adopt completes a ClusterBackup from the backup of that name in the store, once it has read that back.
func (c controller) adopt(ctx context.Context, store *backup.Store, b *v1alpha1.ClusterBackup) error {
	m, err := store.ReadManifest(ctx, store.At(b.Spec.ClusterRef.Name, b.Name))
	if err != nil {
		return err
	}
	if err := store.ReadObjects(ctx, m.Location, m.Objects, ignore); err != nil {
		return err
	}
	c.complete(b, m)
	return nil
}

func (c controller) complete(b *v1alpha1.ClusterBackup, m *backup.Manifest) {
	b.Status = v1alpha1.ClusterBackupStatus{
		Phase: v1alpha1.PhaseCompleted, Taken: new(metav1.NewTime(m.Taken)), Checked: new(metav1.NewTime(c.Clock.Now())),
		Scheduled: m.Scheduled, Cluster: m.Cluster, Objects: m.Objects,
	}
	if m.Volumes != nil {
		b.Status.Volumes = m.Volumes.Items
	}
}
