//go:build restore

package restore

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
	"github.com/skerry-dev/skerry/internal/host/kamaji"
	"github.com/skerry-dev/skerry/test/e2e/harness"
	"github.com/skerry-dev/skerry/test/must"
	"github.com/skerry-dev/skerry/test/s3"
)

var record = flag.String("record", "", "a folder in which to save a backup and its key, as a recording of the format")

func (tm *team) file(cluster, backup, name string) string {
	return path.Join("_skerry", tm.Name, cluster, "backups", backup, name)
}

func download(t *testing.T, store *harness.Store, file string) []byte {
	t.Helper()
	object, err := store.GetObject(t.Context(), s3.Bucket, file, minio.GetObjectOptions{})
	must.Succeed(t, err)
	data, err := io.ReadAll(object)
	must.Succeed(t, err)
	return data
}

func upload(t *testing.T, store *harness.Store, file string, data []byte) {
	t.Helper()
	_, err := store.PutObject(t.Context(), s3.Bucket, file, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
	must.Succeed(t, err)
}

// plainSecrets counts the Secrets that were not encrypted in etcd when a backup was taken.
func (tm *team) plainSecrets(store *harness.Store, cluster, name string) (n int) {
	keys, err := backup.ParseKeys([]byte(store.Key))
	must.Succeed(tm.t, err)
	s, err := backup.Open(backup.Config{Endpoint: store.EndpointURL().String(), Bucket: s3.Bucket, AccessKey: store.AccessKey, SecretKey: store.SecretKey, Keys: keys}, tm.Name)
	must.Succeed(tm.t, err)
	m, err := s.ReadManifest(tm.t.Context(), s.At(cluster, name))
	must.Succeed(tm.t, err)
	must.Succeed(tm.t, s.ReadObjects(tm.t.Context(), m.Location, m.Objects, func(key string, value []byte) error {
		if strings.HasPrefix(key, "secrets/") && !bytes.HasPrefix(value, []byte("k8s:enc:secretbox:")) {
			n++
		}
		return nil
	}))
	return n
}

func TestABrokenStoreOrBackupLosesNothing(t *testing.T) {
	store, tm := harness.NewStore(t), newTeam(t, harness.Namespace(t))
	cluster := tm.Cluster("shop", "{"+strings.Replace(oneNode, "replicas: 1", "replicas: 1, encryptSecrets: false", 1)+"}")
	tm.WaitReady(cluster)
	shop := tm.Tenant("shop")
	create(t, shop, workload[1])
	writeObjects(t, shop)
	objects, vm := checksums(t, shop), tm.VMs()[0].UID

	t.Log("A backup waits for a store that is down, and then full.")
	store.Down.Store(true)
	store.Full.Store(true)
	plain := tm.startBackup("plain", "shop")
	tm.await(plain, v1alpha1.PhasePending, "cannot read from the backup store")
	store.Down.Store(false)
	tm.await(plain, v1alpha1.PhaseRunning, "storage is full")
	if _, err := tm.try("restore", "shop", "--backup", "plain", "--yes"); err == nil || !strings.Contains(err.Error(), "not Completed") {
		t.Errorf("half a backup is offered: %v", err)
	}
	store.Full.Store(false)
	tm.await(plain, v1alpha1.PhaseCompleted, "")

	t.Log("An existing cluster opts in to the encryption of Secrets.")
	tm.Patch(cluster, "spec: {controlPlane: {encryptSecrets: true}}")
	tm.WaitReady(cluster)
	tm.await(tm.startBackup("good", "shop"), v1alpha1.PhaseCompleted, "")
	if before, after := tm.plainSecrets(store, "shop", "plain"), tm.plainSecrets(store, "shop", "good"); before < 20 || after > 0 {
		t.Errorf("%d Secrets were plain, and %d still are", before, after)
	}
	if *record != "" {
		must.Succeed(t, os.WriteFile(filepath.Join(*record, "key"), []byte(store.Key+"\n"), 0o644))
		for _, name := range []string{"manifest.json.age", "objects.tar.zst.age"} {
			must.Succeed(t, os.WriteFile(filepath.Join(*record, name), download(t, store, tm.file("shop", "good", name)), 0o644))
		}
	}

	t.Log("With a wrong key, a truncated archive or no answer, the cluster is not touched.")
	store.UseKeys(harness.NewKey(t))
	tm.await(tm.startRestore("wrong-key", "shop", "good"), v1alpha1.PhaseFailed, "another key")
	store.UseKeys("# rotated\r\n" + harness.NewKey(t) + "\r\n" + store.Key + "\r\n")
	archive := tm.file("shop", "plain", "objects.tar.zst.age")
	whole := download(t, store, archive)
	upload(t, store, archive, whole[:len(whole)-100])
	tm.await(tm.startRestore("truncated", "shop", "plain"), v1alpha1.PhaseFailed, "damaged")
	tm.await(plain, v1alpha1.PhaseFailed, "damaged")
	if _, err := tm.try("restore", "shop", "--backup", "good"); err == nil || !strings.Contains(err.Error(), "nothing was changed") {
		t.Errorf("it did not ask: %v", err)
	}
	if tm.VMs()[0].UID != vm || !maps.Equal(checksums(t, shop), objects) {
		t.Fatal("the cluster has changed")
	}

	t.Log("Another team can neither see the backup nor open a copy of it.")
	other := newTeam(t, harness.Namespace(t))
	if err := harness.Host().As(t, other.Name).Get(t.Context(), client.ObjectKeyFromObject(plain), plain); !apierrors.IsForbidden(err) {
		t.Errorf("it reads the backup: %v", err)
	}
	for _, name := range []string{"manifest.json.age", "objects.tar.zst.age"} {
		upload(t, store, other.file("shop", "good", name), download(t, store, tm.file("shop", "good", name)))
	}
	other.await(other.startBackup("good", "shop"), v1alpha1.PhaseFailed, "it was not taken as")

	t.Log("A lost cluster comes back, and its old kubeconfig works.")
	var controlPlanes kamaji.TenantControlPlaneList
	tm.List(&controlPlanes)
	tm.Delete(&controlPlanes.Items[0])
	harness.Eventually(t, "the loss", func() error {
		if status := tm.Status(cluster); status.Phase != v1alpha1.ClusterLost {
			return errors.New(string(status.Phase))
		}
		return nil
	})
	tm.skerry("restore", "shop", "--backup", "good", "--yes")
	if tm.WaitReady(cluster); !maps.Equal(checksums(t, shop), objects) {
		t.Error("the objects differ")
	}

	t.Log("A schedule keeps the last good backup, and those that were asked for.")
	hour := time.Now().UTC().Hour() + 9
	tm.Patch(cluster, fmt.Sprintf(`spec: {backup: {schedule: "* %d,%d * * *", timeZone: Asia/Tokyo, keep: 1, volumes: false, rehearse: true}}`, hour%24, (hour+1)%24))
	firstScheduled := tm.awaitScheduled("")
	tm.WaitGone(tm.backup(firstScheduled))
	tm.awaitScheduled(firstScheduled)
	if status := tm.Status(cluster); status.LastBackup == nil {
		t.Error("the cluster's status has no last backup")
	}
	if _, err := store.StatObject(t.Context(), s3.Bucket, tm.file("shop", firstScheduled, "manifest.json.age"), minio.StatObjectOptions{}); err == nil {
		t.Error("the expired backup is still in the store")
	}

	t.Log("Backups outlive their namespace.")
	tm.Delete(tm.Object())
	tm.WaitGone(tm.Object())
	tm = newTeam(t, harness.NamespaceNamed(t, tm.Name))
	tm.await(tm.backup("good"), v1alpha1.PhaseCompleted, "")
	var secrets corev1.SecretList
	if tm.List(&secrets); len(secrets.Items) > 0 {
		t.Errorf("the team's namespace has the Secret %s", secrets.Items[0].Name)
	}
}

// awaitScheduled returns a scheduled backup other than the given one, once it has been rehearsed.
func (tm *team) awaitScheduled(not string) (name string) {
	tm.t.Helper()
	harness.Eventually(tm.t, "a rehearsed, scheduled backup", func() error {
		var all v1alpha1.ClusterBackupList
		tm.List(&all)
		scheduled := slices.DeleteFunc(all.Items, func(b v1alpha1.ClusterBackup) bool { return !b.Status.Scheduled || b.Name == not })
		if len(scheduled) == 0 {
			return errors.New("there is none")
		}
		b := scheduled[0]
		if name = b.Name; b.Status.Rehearsal.Phase != v1alpha1.PhaseCompleted || *b.Spec.Volumes {
			return fmt.Errorf("it is %s: %s %+v", b.Status.Phase, b.Status.Message, b.Status.Rehearsal)
		}
		return nil
	})
	return name
}
