package ops

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/apis/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/schema"
)

// OperationOn names a backup or a restore after its cluster and the time.
func OperationOn(cluster Written) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: cluster.Owner().Namespace, GenerateName: fmt.Sprintf("%.40s-%s-", cluster.GetName(), time.Now().UTC().Format("20060102-1504"))}
}

// TakenAt is the time of a backup, in RFC 3339.
func TakenAt(b *v1alpha1.ClusterBackup) string {
	return cmp.Or(b.Status.Taken, &b.CreationTimestamp).UTC().Format(time.RFC3339)
}

// VolumesOf gives the number and size of a backup's volumes.
func VolumesOf(b *v1alpha1.ClusterBackup) string {
	var bytes int64
	for _, volume := range b.Status.Volumes {
		bytes += volume.Bytes
	}
	if bytes == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", len(b.Status.Volumes), resource.NewQuantity(bytes, resource.BinarySI))
}

// GoodBackup returns a backup that can be restored.
func (c *Connection) GoodBackup(ctx context.Context, name string) (*v1alpha1.ClusterBackup, error) {
	b := &v1alpha1.ClusterBackup{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: c.Namespace, Name: name}, b); err != nil {
		return nil, fmt.Errorf(`cannot read the backup ("skerry backups" lists them): %w`, err)
	}
	if b.Status.Phase != v1alpha1.PhaseCompleted {
		return nil, fmt.Errorf("the backup %s is not Completed: %s", name, Printable(b.Status.Message))
	}
	return b, nil
}

// FromBackup returns the manifest of a cluster with the spec that a backup holds.
func FromBackup(b *v1alpha1.ClusterBackup, name string, mode infra.RestoreMode) (*unstructured.Unstructured, error) {
	was, spec := b.Status.Cluster, map[string]any{}
	kinds := kindsOf(schema.Over(schema.SourceCluster), was.Kind)
	if was.Spec == nil || len(kinds) == 0 || json.Unmarshal(was.Spec.Raw, &spec) != nil {
		return nil, fmt.Errorf("the backup %s holds no cluster's spec: write a manifest with spec.restoreFrom", b.Name)
	}
	spec["restoreFrom"] = map[string]any{"backup": b.Name, "mode": string(mode)}
	spec["version"] = catalog.Minor(was.Version)
	if mode == infra.RestoreClone {
		for _, path := range [][]string{{"host"}, {"addons", "ingressNginx", "hosts"}, {"deletionProtection"}} {
			unstructured.RemoveNestedField(spec, path...)
		}
	}
	cluster := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	cluster.SetGroupVersionKind(kinds[0].GroupVersionKind)
	cluster.SetNamespace(b.Namespace)
	cluster.SetName(name)
	return cluster, nil
}
