package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// maxFaults keeps a refusal readable.
const maxFaults = 20

// A Kind is the compiled schema of one kind.
type Kind struct {
	// Namespaced is false for a cluster-scoped kind.
	Namespaced bool

	schema *structural.Structural
	values validation.SchemaValidator
	rules  *cel.Validator
}

func compile(crd *extv1.CustomResourceDefinition) (*Kind, error) {
	props := &apiextensions.JSONSchemaProps{}
	err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, props, nil)
	if err != nil {
		return nil, err
	}
	k := &Kind{Namespaced: crd.Spec.Scope == extv1.NamespaceScoped}
	if k.schema, err = structural.NewStructural(props); err != nil {
		return nil, err
	}
	if k.values, _, err = validation.NewSchemaValidator(props); err != nil {
		return nil, err
	}
	k.rules = cel.NewValidator(k.schema, true, celconfig.PerCallLimit)
	return k, nil
}

// Admit returns the object as an API server would store it, had kubectl
// applied it. Stored is the object that it replaces, or nil for a new one.
func (k *Kind) Admit(ctx context.Context, object, stored *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	object = object.DeepCopy()
	faults := oversized(nil, object.Object, k.schema)
	if len(faults) == 0 {
		faults = k.decode(object)
	}
	if len(faults) == 0 {
		var old any
		delete(object.Object, "status")
		if stored != nil {
			old = stored.Object
			if status, ok := stored.DeepCopy().Object["status"]; ok {
				object.Object["status"] = status
			}
		}
		for _, fault := range k.validate(ctx, object, old) {
			// This one names no field, and comes beside one that does.
			if !strings.HasSuffix(fault.Detail, "(allOf)") {
				faults = append(faults, strings.TrimPrefix(fault.Error(), "<nil>: "))
			}
		}
	}
	if len(faults) == 0 {
		return object, nil
	}

	slices.Sort(faults)
	if faults = slices.Compact(faults); len(faults) > maxFaults {
		faults = append(faults[:maxFaults], fmt.Sprintf("and %d more", len(faults)-maxFaults))
	}
	return nil, fmt.Errorf("%s %.100q is invalid:\n* %s", object.GetKind(), object.GetName(), strings.Join(faults, "\n* "))
}

// decode refuses unknown fields, as kubectl asks a server to, and sets defaults.
func (k *Kind) decode(object *unstructured.Unstructured) (faults []string) {
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err == nil && meta != nil {
		if !k.Namespaced {
			meta.Namespace = ""
		}
		err = objectmeta.SetObjectMeta(object.Object, meta)
	}
	if err != nil {
		return []string{"metadata: " + err.Error()}
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, k.schema, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	for _, path := range unknown {
		faults = append(faults, fmt.Sprintf("unknown field %.300q%s", path, knownBeside(k.schema, path)))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, k.schema)
	defaulting.Default(object.Object, k.schema)
	return faults
}

func (k *Kind) validate(ctx context.Context, object *unstructured.Unstructured, old any) field.ErrorList {
	faults := metavalidation.ValidateObjectMetaAccessor(object, k.Namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	faults = append(faults, validation.ValidateCustomResource(nil, object.Object, k.values)...)
	faults = append(faults, listtype.ValidateListSetsAndMaps(nil, k.schema, object.Object)...)
	if slices.ContainsFunc(faults, stopsRules) {
		return faults
	}
	broken, _ := k.rules.Validate(ctx, nil, k.schema, object.Object, old, celconfig.RuntimeCELCostBudget)
	return append(faults, broken...)
}

// stopsRules is true of the faults after which an API server runs no CEL,
// since rules rely on types and bounds.
func stopsRules(fault *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, fault.Type)
}
