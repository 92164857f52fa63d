package ops

import (
	"context"
	"fmt"
	"slices"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/ops/plan"
	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// require answers a function's requirement from the host. A kind that the host lacks or hides counts as empty.
func (c *Connection) require(ctx context.Context, selector *fnv1.ResourceSelector) (found []*unstructured.Unstructured, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(selector.GetApiVersion())
	list.SetKind(selector.GetKind())
	options := []client.ListOption{client.InNamespace(selector.GetNamespace()), client.MatchingLabels(selector.GetMatchLabels().GetLabels())}
	if name := selector.GetMatchName(); name != "" {
		options = append(options, client.MatchingFields{"metadata.name": name})
	}
	if err := c.List(ctx, list, options...); err != nil && !meta.IsNoMatchError(err) && !kerrors.IsForbidden(err) {
		return nil, fmt.Errorf("cannot list %ss: %w", selector.GetKind(), err)
	}
	for i := range list.Items {
		found = append(found, &list.Items[i])
	}
	return found, nil
}

// checkReferences warns of what an object names, and neither the host nor its own file has.
func (c *Connection) checkReferences(ctx context.Context, object *unstructured.Unstructured, composed []*unstructured.Unstructured, file []safeyaml.Object) (warnings []string) {
	inFile := func(name string, kinds ...string) bool {
		return slices.ContainsFunc(file, func(o safeyaml.Object) bool { return o.GetName() == name && slices.Contains(kinds, o.GetKind()) })
	}
	for _, ref := range plan.References(composed) {
		found := &metav1.PartialObjectMetadata{TypeMeta: ref.TypeMeta}
		switch err := c.Get(ctx, ref.ObjectKey, found); {
		case err == nil || inFile(ref.Name, ref.Kind):
		case ref.Kind == infra.ControlPlaneKind:
			cluster, _, _ := unstructured.NestedString(object.Object, "spec", "clusterRef", "name")
			if !inFile(cluster, "KubernetesCluster", "KubernetesClusterClaim", "XKubernetesCluster", "Kubernetes") {
				warnings = append(warnings, fmt.Sprintf("spec.clusterRef: there is no cluster %s, so this waits for one", cluster))
			}
		case kerrors.IsNotFound(err):
			warnings = append(warnings, fmt.Sprintf("%s needs %s %s, which does not exist", ref.By, ref.Kind, ref.Name))
		case ref.Kind == "Secret":
			warnings = append(warnings, fmt.Sprintf("%s needs Secret %s, which you may not read: make sure that it exists", ref.By, ref.Name))
		}
	}
	return warnings
}
