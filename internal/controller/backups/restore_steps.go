package backups

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/controller/controlplane"
	"github.com/skerry-dev/skerry/internal/host/datastore"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/internal/host/volumes"
	"github.com/skerry-dev/skerry/internal/names"
)

// isOriginal reports whether the backup was taken of the cluster that it is restored into, or of one with its kind and name.
func (r *restore) isOriginal() bool { return r.manifest.Cluster.ControlPlane == r.cluster.onHost() }

// verify reads the whole backup, and checks that it fits the cluster.
func (r *restore) verify(ctx context.Context) (string, error) {
	if waits, err := r.open(ctx); waits != "" || err != nil {
		return waits, err
	}
	m, spec, seen := r.manifest, r.cluster.Parameters(), r.cluster.Observation()
	switch taken, runs := catalog.Minor(m.Cluster.Version), catalog.Minor(spec.Version); {
	case runs < taken || seen.Version != "" && catalog.Minor(seen.Version) < taken:
		return "", failf("the backup is of Kubernetes %s: upgrade the cluster to that first", taken)
	case m.Cluster.Network != spec.Network:
		return "", failf("the backup has other address ranges than the cluster: make a new cluster from it, with spec.restoreFrom")
	case m.Cluster.UID == "":
		return "", failf("the backup was taken of a lost cluster, and holds only its volumes: choose another")
	case m.Volumes != nil && len(m.Volumes.Items) > 0 && spec.StorageClass == "":
		return "", failf("the backup has volumes: give the cluster a storageClass")
	}

	// A lost cluster gets its CA back, but not one that it has rotated away from.
	ca := kamaji.Credentials{CA: m.Secrets[kamaji.ComponentCA][kamaji.KeyCACertificate]}.CAHash()
	r.Status.Keys = seen.Lost != "" && r.isOriginal() && (seen.CACertHash == "" || seen.CACertHash == ca)
	if controlplane.AwaitsFirstRestore(r.cluster) {
		r.Status.Keys = spec.RestoreFrom.Mode == infra.RestoreMove
	}
	if r.Status.Keys && !r.isOriginal() {
		originals, err := controlplane.Named(ctx, r.live, m.Location.Namespace, v1alpha1.ClusterReference{Name: m.Location.Cluster, Kind: m.Cluster.Kind})
		if err != nil {
			return "", err
		} else if len(originals) > 0 {
			return "", failf("the cluster %s still exists, and a Move would share its keys: delete it first, or use the mode Clone", m.Location.Cluster)
		}
	}
	return "", r.noteDamage(ctx, r.store.ReadObjects(ctx, m.Location, m.Objects, backup.Rewrite{From: m.SecretsKey}.Onto(ignore)))
}

// stage brings the backup's volumes back beside the cluster's, which go on serving.
func (r *restore) stage(ctx context.Context) (string, error) {
	if waits, err := r.open(ctx); waits != "" || err != nil || r.manifest.Volumes == nil {
		return waits, err
	}
	m, op := r.manifest, r.operation(r.cluster.host, r.ClusterRestore)
	if err := r.equip(ctx, &op, r.store, m.Volumes); err != nil {
		return "", err
	}
	return forEach(m.Volumes.Items, copiesAtOnce, func(v v1alpha1.BackedUpVolume) (string, error) {
		return op.Load(ctx, v, r.store.Repository(m.Location.Cluster, m.Volumes, v.Name), m.ID, r.cluster.Parameters().StorageClass)
	})
}

// sleep waits until nothing runs that could write to the datastore or a volume.
func (r *restore) sleep(ctx context.Context) (string, error) {
	switch holder := r.cluster.heldBy(); {
	case holder == "":
		meta.AddAnnotations(r.cluster, map[string]string{controlplane.AnnotationRestore: r.Name})
		return "the cluster is going to sleep", r.kube.Update(ctx, r.cluster.ControlPlane)
	case holder != r.Name:
		return "it waits for the ClusterRestore " + holder, nil
	}
	tcp, err := r.cluster.tenantControlPlane(ctx)
	if client.IgnoreNotFound(err) != nil {
		return "", err
	}
	vms, pods, in := &virtv1.VirtualMachineList{}, &corev1.PodList{}, client.InNamespace(r.cluster.GetNamespace())
	if err := errors.Join(
		r.cluster.host.Live.List(ctx, vms, in, client.MatchingLabels(names.ControlPlaneLabels(r.cluster.onHost()))),
		r.cluster.host.Live.List(ctx, pods, in, client.MatchingLabels{kamaji.LabelName: r.cluster.onHost()}),
	); err != nil {
		return "", err
	}
	running := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
	})
	if seen := r.cluster.Observation(); tcp == nil || tcp.DeletionTimestamp != nil || !tcp.Settled() || tcp.Serving() ||
		seen.Restore != r.Name || seen.Power != infra.PowerAsleep || len(vms.Items) > 0 || running {
		return "the cluster is going to sleep", nil
	}
	return "", nil
}

// backUp saves what is about to be replaced. The cluster sleeps, so that misses no write.
func (r *restore) backUp(ctx context.Context) (string, error) {
	if controlplane.AwaitsFirstRestore(r.cluster) {
		return "", nil
	}
	if waits, err := r.open(ctx); waits != "" || err != nil {
		return waits, err
	}
	r.Status.SafetyBackup = names.Derive(r.Spec.ClusterRef.Name+"-before-restore", string(r.UID))
	b := &v1alpha1.ClusterBackup{
		ObjectMeta: metav1.ObjectMeta{Namespace: r.cluster.GetNamespace(), Name: r.Status.SafetyBackup, Annotations: map[string]string{controlplane.AnnotationRestore: r.Name}},
		Spec:       v1alpha1.ClusterBackupSpec{ClusterRef: r.Spec.ClusterRef, Volumes: new(r.manifest.Volumes != nil)},
	}
	err := r.live.Get(ctx, client.ObjectKeyFromObject(b), b)
	if apierrors.IsNotFound(err) {
		err = r.kube.Create(ctx, b)
	}
	switch {
	case err != nil:
		return "", err
	case b.Status.Phase == v1alpha1.PhaseFailed:
		return "", failf("the cluster could not be backed up first, and is unchanged: %s", b.Status.Message)
	case b.Status.Phase != v1alpha1.PhaseCompleted:
		return strings.TrimSuffix("it waits for the ClusterBackup "+b.Name+": "+b.Status.Message, ": "), nil
	}
	return "", nil
}

// replace can be repeated from any point.
func (r *restore) replace(ctx context.Context) (string, error) {
	for _, ready := range []func(context.Context) (string, error){r.sleep, r.open} {
		if waits, err := ready(ctx); waits != "" || err != nil {
			return waits, err
		}
	}
	m, host := r.manifest, r.cluster.host.Live
	tcp, err := r.cluster.tenantControlPlane(ctx)
	if err != nil {
		return "", err
	}
	secrets, err := kamaji.ReadSecrets(ctx, host, tcp)
	if err != nil {
		return "", err
	}
	const accountsKey = "sa.key"
	sameAccounts := r.Status.Keys || bytes.Equal(secrets[kamaji.ComponentAccounts].Data[accountsKey], m.Secrets[kamaji.ComponentAccounts][accountsKey])
	rewrite := backup.Rewrite{From: m.SecretsKey, NewTokens: !sameAccounts, NewLoadBalancers: !r.isOriginal()}
	if controlplane.EncryptionOf(tcp).Writes() {
		if rewrite.To = secretsKey(secrets); rewrite.To == nil {
			return "it waits for the key that encrypts Secrets", nil
		}
	}
	// Another cluster must not reach the original's volumes, even if it gets none of its own.
	if m.Volumes != nil || !r.isOriginal() {
		rewrite.RenameVolume = r.operation(r.cluster.host, r.ClusterRestore).NameOf
	}

	loadBalancers, err := r.replaceObjects(ctx, tcp, rewrite)
	if err == nil && r.Status.Keys {
		err = secrets.ReplaceRoots(ctx, host, m.Secrets)
	}
	if err != nil {
		return "", err
	}
	return "", errors.Join(r.replaceVolumes(ctx), r.removeLoadBalancersBut(ctx, loadBalancers))
}

// replaceObjects returns the names that the restored Services' load balancers would have on the host.
func (r *restore) replaceObjects(ctx context.Context, tcp *kamaji.TenantControlPlane, rewrite backup.Rewrite) (loadBalancers map[string]bool, err error) {
	schema, err := datastore.Open(ctx, r.cluster.host.Live, tcp)
	if err != nil {
		return nil, err
	}
	defer schema.Close()
	m, loadBalancers := r.manifest, map[string]bool{}
	revision, err := schema.Replace(ctx, func(put func(string, []byte) error) error {
		return r.store.ReadObjects(ctx, m.Location, m.Objects, rewrite.Onto(func(key string, value []byte) error {
			if strings.HasPrefix(key, backup.FolderServices) {
				loadBalancers[fmt.Sprintf("%.32s", "a"+strings.ReplaceAll(string(backup.UIDOf(value)), "-", ""))] = true
			}
			return put(key, value)
		}))
	})
	if r.Status.Warnings = nil; err == nil && r.Status.Keys && revision < m.Objects.Revision {
		r.Status.Warnings = []string{"resource versions start lower than in the backup: restart each program outside the cluster that watches it, or it misses changes"}
	}
	return loadBalancers, err
}

func (r *restore) replaceVolumes(ctx context.Context) error {
	if r.manifest.Volumes == nil {
		return nil
	}
	op := r.operation(r.cluster.host, r.ClusterRestore)
	for _, volume := range r.manifest.Volumes.Items {
		if err := op.HandOver(ctx, volume.Name, r.cluster.onHost()); err != nil {
			return err
		}
	}
	all, err := volumes.Of(ctx, op.Host, op.Namespace, r.cluster.onHost())
	for _, volume := range all {
		if volume.Labels[volumes.LabelOperation] != string(r.UID) {
			err = errors.Join(err, volumes.Release(ctx, op.Host, &volume, r.cluster.Parameters().VolumeRetention))
		}
	}
	return err
}

// removeLoadBalancersBut removes those whose Service is gone, of which the cloud provider will never learn.
func (r *restore) removeLoadBalancersBut(ctx context.Context, keep map[string]bool) error {
	host, services := r.cluster.host.Live, &corev1.ServiceList{}
	err := host.List(ctx, services, client.InNamespace(r.cluster.GetNamespace()), client.MatchingLabels{names.LabelMadeFor: r.cluster.onHost()})
	for _, service := range services.Items {
		if !keep[service.Name] {
			err = errors.Join(err, client.IgnoreNotFound(host.Delete(ctx, &service)))
		}
	}
	return err
}

func (r *restore) wake(ctx context.Context) (string, error) {
	if err := r.operation(r.cluster.host, r.ClusterRestore).Clean(ctx); err != nil {
		return "", err
	}
	return "", r.release(ctx, func() { controlplane.SetRestored(r.cluster, "") })
}
