package main

import (
	"context"
	"errors"
	"fmt"

	xpextv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/skerry-dev/skerry/internal/schema"
)

// check refuses a definition that an API server would refuse, most often for
// the cost of a CEL rule over a map, list or string that has no bound.
func check(object runtime.Object) (err error) {
	var crds []*extv1.CustomResourceDefinition
	switch object := object.(type) {
	case *extv1.CustomResourceDefinition:
		crds = append(crds, object.DeepCopy())
	case *xpextv1.CompositeResourceDefinition:
		crds, err = schema.CRDs(object)
	}
	for _, crd := range crds {
		extv1.SetObjectDefaults_CustomResourceDefinition(crd)
		internal := &apiextensions.CustomResourceDefinition{}
		if err := extv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, internal, nil); err != nil {
			return err
		}
		for _, fault := range validation.ValidateCustomResourceDefinition(context.Background(), internal) {
			err = errors.Join(err, fmt.Errorf("%s: %s: %s: %s", crd.Name, fault.Field, fault.Type, fault.Detail))
		}
	}
	return err
}
