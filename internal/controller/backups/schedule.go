package backups

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/controller/setup"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/planner/maintenance"
	"github.com/skerry-dev/skerry/internal/planner/retention"
	"github.com/skerry-dev/skerry/internal/scope"
)

const labelScheduled = "skerry.dev/scheduled"

var (
	lastGood = gauge("skerry_backup_last_success_timestamp_seconds", "When a cluster's latest good backup was taken.")
	nextDue  = gauge("skerry_backup_due_timestamp_seconds", "The first scheduled time after a cluster's latest good backup.")
)

func gauge(name, help string) *prometheus.GaugeVec {
	return promauto.With(metrics.Registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{"namespace", "name", "cluster"})
}

var scheduleChanged = setup.Changed(func(old, cp scope.ControlPlane) bool {
	return !equality.Semantic.DeepEqual(old.Parameters().Backup, cp.Parameters().Backup) || old.Observation().ClusterUID != cp.Observation().ClusterUID
})

// schedule starts and expires the scheduled backups of the clusters of one name.
// It returns how soon the next is due, or zero.
func (c controller) schedule(ctx context.Context, key client.ObjectKey, all []v1alpha1.ClusterBackup) (next time.Duration, err error) {
	controlPlanes, err := controlplane.Named(ctx, c.kube, key.Namespace, v1alpha1.ClusterReference{Name: key.Name})
	for _, g := range []*prometheus.GaugeVec{lastGood, nextDue} {
		g.DeletePartialMatch(prometheus.Labels{"namespace": key.Namespace, "cluster": key.Name})
	}
	for _, cp := range controlPlanes {
		wait, scheduleErr := c.scheduleOne(ctx, cp, all)
		if err = errors.Join(err, scheduleErr); wait > 0 && (next == 0 || wait < next) {
			next = wait
		}
	}
	return next, err
}

func (c controller) scheduleOne(ctx context.Context, cp scope.ControlPlane, all []v1alpha1.ClusterBackup) (next time.Duration, err error) {
	policy, cluster := cp.Parameters().Backup, controlplane.ClusterName(cp)
	history, goodSince := retention.Of(all, names.OnHost(cp), cp.Observation().ClusterUID), cp.GetCreationTimestamp().Time
	if last := history.LastGood(); last != nil {
		goodSince = last.Status.Taken.Time
		lastGood.WithLabelValues(cp.GetNamespace(), cp.GetName(), cluster).Set(float64(goodSince.Unix()))
	}
	if policy == nil || policy.Schedule == "" {
		return 0, nil
	}
	schedule, err := maintenance.ParseSchedule(policy.Schedule, policy.TimeZone)
	if err != nil {
		return 0, fmt.Errorf("cannot schedule backups of %s: %w", cluster, err)
	}
	nextDue.WithLabelValues(cp.GetNamespace(), cp.GetName(), cluster).Set(float64(schedule.Next(goodSince).Unix()))
	if cp.Observation().ClusterUID == "" {
		return 0, nil // It has never run, so it has neither data nor a history.
	}

	for _, name := range history.Expired(int(policy.Keep)) {
		err = errors.Join(err, client.IgnoreNotFound(c.kube.Delete(ctx, &v1alpha1.ClusterBackup{ObjectMeta: metav1.ObjectMeta{Namespace: cp.GetNamespace(), Name: name}})))
	}
	now := c.Clock.Now()
	if wait := history.Next(schedule, cp.GetCreationTimestamp().Time).Sub(now); wait > 0 {
		return wait, err
	}
	if slices.ContainsFunc(all, func(b v1alpha1.ClusterBackup) bool { return !b.Status.Phase.Finished() && !imported(&b) }) {
		return time.Minute, err
	}
	return time.Minute, errors.Join(err, client.IgnoreAlreadyExists(c.kube.Create(ctx, &v1alpha1.ClusterBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: cp.GetNamespace(), Name: cluster + now.UTC().Format("-20060102-1504"), Labels: map[string]string{labelScheduled: "true"}},
		Spec: v1alpha1.ClusterBackupSpec{
			ClusterRef: v1alpha1.ClusterReference{Name: cluster, Kind: cp.GetLabels()[names.LabelClusterKind]},
			Volumes:    policy.Volumes, Rehearse: policy.Rehearse,
		},
	})))
}
