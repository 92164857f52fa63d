package render

import (
	"context"
	"errors"
	"fmt"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/names"
	"github.com/skerry-dev/skerry/internal/version"
)

// maxCalls is Crossplane's bound too.
const maxCalls = 5

// call runs a function until it has all that it requires, as Crossplane does.
func call(ctx context.Context, function *compose.Function, composite *unstructured.Unstructured, host Host) (response *fnv1.RunFunctionResponse, err error) {
	encode := func(objects ...*unstructured.Unstructured) (encoded []*fnv1.Resource) {
		for _, object := range objects {
			if object != nil {
				fields, failure := structpb.NewStruct(object.Object)
				encoded, err = append(encoded, &fnv1.Resource{Resource: fields}), errors.Join(err, failure)
			}
		}
		return encoded
	}
	request := &fnv1.RunFunctionRequest{
		Observed:          &fnv1.State{Composite: encode(composite)[0], Resources: map[string]*fnv1.Resource{}},
		RequiredResources: map[string]*fnv1.Resources{compose.RequiredCatalog: {Items: encode(host.Catalog)}},
	}
	for _, child := range host.Children {
		// This command may be of another release than the host's, and must not hide changes for that.
		child = child.DeepCopy()
		err = errors.Join(err, unstructured.SetNestedField(child.Object, version.Version, "metadata", "annotations", names.AnnotationRelease))
		request.Observed.Resources[child.GetAnnotations()[annotationKey]] = encode(child)[0]
	}

	for calls, answered := 0, 0; err == nil && calls < maxCalls && answered < len(request.RequiredResources); calls++ {
		answered = len(request.RequiredResources)
		if response, err = function.RunFunction(ctx, request); host.Require == nil {
			break
		}
		for name, selector := range response.GetRequirements().GetResources() {
			if request.RequiredResources[name] == nil {
				found, failure := host.Require(selector)
				request.RequiredResources[name] = &fnv1.Resources{Items: encode(found...)}
				err = errors.Join(err, failure)
			}
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot call the function: %w", err)
	}
	return response, nil
}
