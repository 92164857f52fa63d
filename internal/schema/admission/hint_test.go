package admission_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/must"
)

// An API server names an unknown field, and cannot be made to add a remedy.
func TestAnUnknownFieldComesWithItsRemedy(t *testing.T) {
	for fields, remedy := range map[string]string{
		"appVersion: 0.24.0, spec: {}":                "remove it",
		"spec: {nodeGroups: {md0: {minreplicas: 1}}}": "write minReplicas",
		"spec: {controlPlane: {size: 1}}":             "replicas",
	} {
		object := &unstructured.Unstructured{}
		must.Succeed(t, yaml.Unmarshal([]byte("{apiVersion: apps.cozystack.io/v1alpha1, kind: Kubernetes, metadata: {name: mill, namespace: team}, "+fields+"}"), object))
		kind, err := admission.For(object.GroupVersionKind())
		must.Succeed(t, err)
		if _, err := kind.Admit(t.Context(), object, nil); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s gives %v, without %q", fields, err, remedy)
		}
	}
}
