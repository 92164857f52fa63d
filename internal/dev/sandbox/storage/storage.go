// Package storage stands in for CDI, for the CSI snapshotter, and for the kubelet
// of the Jobs that copy volumes. A volume or a snapshot is a folder.
package storage

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/internal/host/volumes"
)

// Folders is the folder that holds the volumes and snapshots of every namespace.
type Folders string

// Volumes is the folder of a namespace's volumes.
func (f Folders) Volumes(namespace string) string {
	return filepath.Join(string(f), namespace, "volumes")
}

func (f Folders) volume(namespace, name string) string {
	return filepath.Join(f.Volumes(namespace), name)
}

func (f Folders) snapshot(namespace, name string) string {
	return filepath.Join(string(f), namespace, "snapshots", name)
}

// Setup adds the controllers. Jobs find restic in programs, or on PATH. The client must read past the cache.
func Setup(mgr ctrl.Manager, c client.Client, folders Folders, programs string) error {
	named := func(name string) *builder.Builder {
		return ctrl.NewControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{MaxConcurrentReconciles: 4})
	}
	copiesVolumes := predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetLabels()[volumes.LabelOperation] != "" })
	return errors.Join(
		named("datavolume").For(&cdiv1.DataVolume{}).Complete(dataVolumes{c, folders}),
		named("snapshot").For(newSnapshot()).Complete(snapshots{c, folders}),
		named("restic").For(&corev1.Pod{}, builder.WithPredicates(copiesVolumes)).Complete(pods{c, folders, programs}),
	)
}

func newSnapshot() *unstructured.Unstructured {
	snapshot := &unstructured.Unstructured{}
	snapshot.SetGroupVersionKind(volumes.SnapshotKind)
	return snapshot
}

// snapshots copy a folder file by file, so unlike real ones they are not of one moment.
type snapshots struct {
	client.Client
	Folders
}

func (s snapshots) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	snapshot, folder := newSnapshot(), s.snapshot(req.Namespace, req.Name)
	if err := s.Get(ctx, req.NamespacedName, snapshot); apierrors.IsNotFound(err) {
		return reconcile.Result{}, os.RemoveAll(folder)
	} else if err != nil || snapshot.Object["status"] != nil {
		return reconcile.Result{}, err
	}
	claim, _, _ := unstructured.NestedString(snapshot.Object, "spec", "source", "persistentVolumeClaimName")
	snapshot.Object["status"] = map[string]any{"readyToUse": true}
	if err := copyFolder(ctx, s.volume(req.Namespace, claim), folder); err != nil {
		snapshot.Object["status"] = map[string]any{"readyToUse": false, "error": map[string]any{"message": err.Error()}}
	}
	return reconcile.Result{}, s.Status().Update(ctx, snapshot)
}

func copyFolder(ctx context.Context, from, to string) error {
	if err := errors.Join(os.RemoveAll(to), os.MkdirAll(filepath.Dir(to), 0o755)); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, "cp", "--archive", from, to).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}
