package cluster

import (
	"cmp"
	"errors"
	"fmt"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"k8s.io/utils/ptr"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
)

const requiredBackup = "backup"

// isNew is true until the cluster has had a ControlPlane.
func (c *cluster) isNew() bool {
	return !c.Observed(KeyControlPlane).Exists() && !c.adopts && !c.previous.Provisioned
}

func (c *cluster) encryptSecrets() bool {
	return c.composed.EncryptSecrets || ptr.Deref(c.spec.ControlPlane.EncryptSecrets, c.isNew())
}

func (c *cluster) backupPolicy() *infra.BackupPolicy {
	return cmp.Or(c.spec.Backup, c.Catalog.Backups.Default)
}

func (c *cluster) restoreFrom() *infra.RestoreSource {
	if c.isNew() {
		return c.spec.RestoreFrom
	}
	return c.composed.RestoreFrom
}

// readOrigin reads the backup that a new cluster takes its version and its ranges from.
func (c *cluster) readOrigin() error {
	from := c.spec.RestoreFrom
	if from == nil || !c.isNew() {
		return nil
	}
	found := c.Require(requiredBackup, &fnv1.ResourceSelector{
		ApiVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.ClusterBackupKind, Namespace: &c.Owner.Namespace,
		Match: &fnv1.ResourceSelector_MatchName{MatchName: from.Backup},
	})
	if !c.Fetched(requiredBackup) {
		return nil
	}
	if len(found) == 0 {
		return fmt.Errorf(`spec.restoreFrom.backup: there is no ClusterBackup %q in this namespace: "skerry backups" lists them`, from.Backup)
	}
	var backup v1alpha1.ClusterBackupStatus
	if err := found[0].Decode(&backup, "status"); err != nil {
		return err
	}
	c.origin = backup.Cluster
	switch taken := catalog.Minor(c.origin.Version); {
	case backup.Phase != v1alpha1.PhaseCompleted:
		return fmt.Errorf("spec.restoreFrom.backup: %s is not Completed: %s", from.Backup, cmp.Or(backup.Message, "wait for it"))
	case c.minor() < taken:
		return fmt.Errorf("spec.version is below the backup's %s: set it to that, or leave it out", taken)
	}
	return nil
}

func (c *cluster) checkBackup() error {
	var refusals []error
	if c.composed.EncryptSecrets && !ptr.Deref(c.spec.ControlPlane.EncryptSecrets, true) {
		refusals = append(refusals, errors.New("spec.controlPlane.encryptSecrets cannot be switched off again: set it to true, or leave it out"))
	}
	if policy := c.spec.Backup; policy != nil && policy.Schedule != "" {
		_, err := maintenance.ParseSchedule(policy.Schedule, policy.TimeZone)
		refusals = append(refusals, at("spec.backup", err))
		if !c.Catalog.Backups.ServesClusters() {
			refusals = append(refusals, errors.New("spec.backup: this host has no backup store: remove it, or ask the platform's admin to set the Catalog's backups"))
		}
	}
	return errors.Join(refusals...)
}
