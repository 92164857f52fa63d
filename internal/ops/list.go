package ops

import (
	"context"
	"fmt"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/skerry-dev/skerry/internal/schema"
)

// ListClusters returns the clusters of every variant in a namespace, or in all.
func (c *Connection) ListClusters(ctx context.Context, namespace string) ([]Written, error) {
	return c.ListOf(ctx, namespace, schema.SourceCluster)
}

// ListOf is ListClusters for the variants of any Go schema.
func (c *Connection) ListOf(ctx context.Context, namespace, source string) ([]Written, error) {
	var all []Written
	for _, k := range kindsOf(schema.Over(source), "") {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(k.GroupVersionKind)
		if err := c.List(ctx, list, client.InNamespace(namespace)); meta.IsNoMatchError(err) || !k.namespaced && kerrors.IsForbidden(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot list the %ss: %w", source, err)
		}
		for i := range list.Items {
			cluster := Written{&list.Items[i], k.source}
			// A claim stands for its composite.
			if _, claimed, _ := unstructured.NestedMap(cluster.Object, "spec", "claimRef"); !claimed && (namespace == "" || cluster.Owner().Namespace == namespace) {
				all = append(all, cluster)
			}
		}
	}
	return all, nil
}
