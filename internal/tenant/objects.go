package tenant

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// EachObject visits the objects of every kind that an API serves. It skips a
// kind that the API cannot list in any version.
func EachObject(ctx context.Context, config *rest.Config, visit func(*metav1.PartialObjectMetadata)) error {
	config = Bound(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	objects, err := metadata.NewForConfig(config)
	if err != nil {
		return err
	}
	_, served, err := kinds.ServerGroupsAndResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return err
	}
	listed := map[schema.GroupResource]bool{}
	for _, group := range served {
		version, _ := schema.ParseGroupVersion(group.GroupVersion)
		for _, resource := range group.APIResources {
			kind := version.WithResource(resource.Name)
			if listed[kind.GroupResource()] || !slices.Contains(resource.Verbs, "watch") {
				continue
			}
			_, err := Each(ctx, objects.Resource(kind).List, "", func(object *metav1.PartialObjectMetadata) error {
				visit(object)
				return nil
			})
			if listed[kind.GroupResource()] = err == nil; err != nil && !apierrors.IsInternalError(err) && !apierrors.IsTooManyRequests(err) {
				return err
			}
		}
	}
	return nil
}
