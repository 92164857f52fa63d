package render

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/functions/cluster"
	"github.com/skerry-dev/skerry/functions/compose"
	"github.com/skerry-dev/skerry/functions/ml"
	"github.com/skerry-dev/skerry/functions/ovh"
	"github.com/skerry-dev/skerry/internal/schema"
)

// functions holds what each default Composition runs.
var functions = map[string]func() *compose.Function{
	schema.FunctionCluster: cluster.New,
	schema.FunctionML:      ml.New,
}

// functionOf returns the function of the Composition that an object chooses.
func functionOf(object *unstructured.Unstructured, variant schema.Variant) (func() *compose.Function, bool) {
	backend, _, _ := unstructured.NestedString(object.Object, "spec", "crossplane", "compositionSelector", "matchLabels", "skerry.dev/backend")
	named, _, _ := unstructured.NestedString(object.Object, "spec", "crossplane", "compositionRef", "name")
	if variant.Kind == schema.SourceCluster && (backend == "ovh" || strings.HasPrefix(named, "ovh.")) {
		return ovh.New, true
	}
	function, ok := functions[variant.Function]
	return function, ok
}
