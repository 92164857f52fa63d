// Package retention decides when a cluster is backed up, and which backups go.
package retention

import (
	"slices"
	"time"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
)

// A History is one cluster's backups, the newest first.
type History []v1alpha1.ClusterBackup

// Of picks a cluster's own backups. Those of a clone have another control plane,
// and those of an earlier cluster of the same name another UID.
func Of(all []v1alpha1.ClusterBackup, controlPlane, clusterUID string) (h History) {
	for _, b := range all {
		of := b.Status.Cluster
		if b.DeletionTimestamp == nil && of.ControlPlane == controlPlane && (of.UID == clusterUID || b.Status.Phase != v1alpha1.PhaseCompleted) {
			h = append(h, b)
		}
	}
	slices.SortStableFunc(h, func(a, b v1alpha1.ClusterBackup) int { return timeOf(b).Compare(timeOf(a)) })
	return h
}

func timeOf(b v1alpha1.ClusterBackup) time.Time {
	if b.Status.Taken != nil {
		return b.Status.Taken.Time
	}
	return b.CreationTimestamp.Time
}

func (h History) first(matches func(v1alpha1.ClusterBackupStatus) bool) *v1alpha1.ClusterBackup {
	if i := slices.IndexFunc(h, func(b v1alpha1.ClusterBackup) bool { return matches(b.Status) }); i >= 0 {
		return &h[i]
	}
	return nil
}

// Good reports whether a backup is complete, and has failed no rehearsal.
func Good(s v1alpha1.ClusterBackupStatus) bool {
	return s.Phase == v1alpha1.PhaseCompleted && s.Rehearsal.Phase != v1alpha1.PhaseFailed
}

// LastGood returns the latest good backup, or nil.
func (h History) LastGood() *v1alpha1.ClusterBackup { return h.first(Good) }

// LastFinished returns the latest backup that is no longer being taken, or nil.
func (h History) LastFinished() *v1alpha1.ClusterBackup {
	return h.first(func(s v1alpha1.ClusterBackupStatus) bool { return s.Phase.Finished() })
}

// Next returns when the next scheduled backup is due. Times that were missed make one backup between them.
func (h History) Next(schedule maintenance.Schedule, clusterCreated time.Time) time.Time {
	if last := h.first(func(s v1alpha1.ClusterBackupStatus) bool { return s.Scheduled }); last != nil {
		return schedule.Next(timeOf(*last))
	}
	return schedule.Next(clusterCreated)
}

// Expired names the scheduled backups to delete: all that are older than the
// last keep good ones, and every failure but the latest.
func (h History) Expired(keep int) (names []string) {
	good, finished := 0, 0
	for _, b := range h {
		s := b.Status
		if !s.Scheduled || !s.Phase.Finished() {
			continue
		}
		finished++
		if good >= max(keep, 1) || s.Phase == v1alpha1.PhaseFailed && finished > 1 {
			names = append(names, b.Name)
		} else if Good(s) && (!b.Spec.Rehearse || s.Rehearsal.Phase.Finished()) {
			good++
		}
	}
	return names
}
