package render

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/internal/schema"
	"github.com/skerry-dev/skerry/internal/schema/admission"
)

// annotationKey is where Crossplane keeps a composed resource's key.
const annotationKey = "crossplane.io/composition-resource-name"

// kindOrder is the order in which people read a cluster.
var kindOrder = []string{infra.ControlPlaneKind, infra.NodePoolKind, infra.GPUDeviceKind, infra.AddonKind}

// Host is what a host already holds. Every field may be left out.
type Host struct {
	Catalog *unstructured.Unstructured
	// Composite is the stored composite or claim that the object replaces.
	Composite *unstructured.Unstructured
	// Children are the resources composed for it.
	Children []*unstructured.Unstructured
	// Require answers what a function asks for beside the Catalog.
	Require func(*fnv1.ResourceSelector) ([]*unstructured.Unstructured, error)
}

// A Result is what a function makes of one object.
type Result struct {
	// Resources are the managed resources, as an API server would store them.
	Resources []*unstructured.Unstructured
	Warnings  []string
}

// Compose runs the function of an object that Read returned. What the API
// server or the function would refuse is an error, in their words.
func Compose(ctx context.Context, object *unstructured.Unstructured, host Host) (Result, error) {
	variant, _ := schema.Find(object.GroupVersionKind().GroupKind())
	function, ok := functionOf(object, variant)
	if !ok {
		return Result{}, fmt.Errorf("no function composes a %s", object.GetKind())
	}
	if host.Composite != nil {
		// Some rules, such as the one against downgrades, compare with what is stored.
		kind, err := admission.For(object.GroupVersionKind())
		if err == nil {
			object, err = kind.Admit(ctx, object, host.Composite)
		}
		if err != nil {
			return Result{}, err
		}
	}
	response, err := call(ctx, function(), asComposite(object, variant), host)
	if err != nil {
		return Result{}, err
	}
	if err := refusalOf(response); err != nil {
		return Result{}, fmt.Errorf("%s %q is refused:\n* %s", object.GetKind(), object.GetName(), strings.ReplaceAll(err.Error(), "\n", "\n* "))
	}
	resources, err := resourcesOf(ctx, response)
	return Result{Resources: resources, Warnings: append(warningsOf(response), nullWarnings(object)...)}, err
}

// asComposite does for a claim what Crossplane does.
func asComposite(object *unstructured.Unstructured, variant schema.Variant) *unstructured.Unstructured {
	if object.GetKind() == variant.Kind {
		return object
	}
	composite := object.DeepCopy()
	composite.SetKind(variant.Kind)
	composite.SetNamespace("")
	composite.Object["spec"].(map[string]any)["claimRef"] = map[string]any{
		"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(),
		"namespace": object.GetNamespace(), "name": object.GetName(),
	}
	return composite
}

func refusalOf(response *fnv1.RunFunctionResponse) error {
	for _, result := range response.GetResults() {
		if result.GetSeverity() == fnv1.Severity_SEVERITY_FATAL {
			return errors.New(result.GetMessage())
		}
	}
	for _, condition := range response.GetConditions() {
		if condition.GetType() == compose.TypeAccepted && condition.GetStatus() == fnv1.Status_STATUS_CONDITION_FALSE {
			return errors.New(condition.GetMessage())
		}
	}
	return nil
}

func warningsOf(response *fnv1.RunFunctionResponse) []string {
	status := response.GetDesired().GetComposite().GetResource().GetFields()["status"].GetStructValue()
	var warnings []string
	for _, warning := range status.GetFields()["warnings"].GetListValue().GetValues() {
		warnings = append(warnings, warning.GetStringValue())
	}
	return warnings
}

func resourcesOf(ctx context.Context, response *fnv1.RunFunctionResponse) ([]*unstructured.Unstructured, error) {
	desired := response.GetDesired().GetResources()
	var resources []*unstructured.Unstructured
	for _, key := range slices.Sorted(maps.Keys(desired)) {
		child := &unstructured.Unstructured{}
		// Through JSON, whole numbers become integers again.
		data, err := json.Marshal(desired[key].GetResource().AsMap())
		if err == nil {
			err = child.UnmarshalJSON(data)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the composed %s: %w", key, err)
		}
		if err := unstructured.SetNestedField(child.Object, key, "metadata", "annotations", annotationKey); err != nil {
			return nil, err
		}
		if !strings.HasSuffix(child.GroupVersionKind().Group, "."+schema.Group) {
			resources = append(resources, child) // Only a host has another provider's schemas.
			continue
		}
		admitted, err := admit(ctx, child, "")
		if err != nil {
			return nil, fmt.Errorf("a host would refuse the composed %s: %w", key, err)
		}
		resources = append(resources, admitted)
	}
	slices.SortStableFunc(resources, func(a, b *unstructured.Unstructured) int {
		return slices.Index(kindOrder, a.GetKind()) - slices.Index(kindOrder, b.GetKind())
	})
	return resources, nil
}
