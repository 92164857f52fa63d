package backups

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/backup"
)

const (
	// labelImported marks a ClusterBackup that stands for one which was found in the store.
	labelImported  = "skerry.dev/imported"
	importInterval = time.Hour
)

func imported(b *v1alpha1.ClusterBackup) bool { return b.Labels[labelImported] == "true" }

// importBackups gives each of a namespace's backups in the store its ClusterBackup.
// That is how they come back with a namespace, and on a new host.
func (c controller) importBackups(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	namespace := &corev1.Namespace{}
	if err := c.kube.Get(ctx, request.NamespacedName, namespace); err != nil || namespace.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	store, err := c.openStore(ctx, namespace.Name)
	if errors.Is(err, errNoStore) {
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	defer store.Close()
	clusters, err := store.Clusters(ctx)
	for _, cluster := range clusters {
		stored, listErr := store.Backups(ctx, cluster)
		err = errors.Join(err, listErr)
		for _, at := range stored {
			b := &v1alpha1.ClusterBackup{
				ObjectMeta: metav1.ObjectMeta{Namespace: at.Namespace, Name: at.Name, Labels: map[string]string{labelImported: "true"}},
				Spec:       v1alpha1.ClusterBackupSpec{ClusterRef: v1alpha1.ClusterReference{Name: cluster}},
			}
			if c.kube.Get(ctx, client.ObjectKeyFromObject(b), &v1alpha1.ClusterBackup{}) != nil {
				err = errors.Join(err, client.IgnoreAlreadyExists(c.kube.Create(ctx, b)))
			}
		}
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: importInterval}, nil
}

func (c controller) adoptImported(ctx context.Context, b *v1alpha1.ClusterBackup, _ bool) (waits string, err error) {
	store, err := c.openStore(ctx, b.Namespace)
	if err == nil {
		defer store.Close()
		err = c.adopt(ctx, store, b)
	}
	switch {
	case errors.Is(err, backup.ErrNotFound): // It was deleted after it was listed.
		return "", c.kube.Delete(ctx, b)
	case errors.Is(err, backup.ErrWrongKey), errors.Is(err, errNoStore):
		// An admin can put that right, so it is no failure of the backup.
		return "", errors.New(err.Error())
	}
	return "", err
}

func (c controller) everyNamespace(ctx context.Context, _ client.Object) (requests []reconcile.Request) {
	all := &corev1.NamespaceList{}
	_ = c.kube.List(ctx, all, client.UnsafeDisableDeepCopy) // The cache has synced by now.
	for _, namespace := range all.Items {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Name: namespace.Name}})
	}
	return requests
}
