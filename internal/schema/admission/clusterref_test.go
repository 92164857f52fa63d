package admission_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/skerry-dev/skerry/internal/schema"
	"github.com/skerry-dev/skerry/internal/schema/admission"
	"github.com/skerry-dev/skerry/test/must"
)

func TestClusterRefCanChangeOnlyWhileItNamesNoCluster(t *testing.T) {
	for _, v := range schema.Variants {
		if v.Function != schema.FunctionML {
			continue
		}
		kind, err := admission.For(v.GroupVersionKind())
		must.Succeed(t, err)
		object := func(ref, status string) *unstructured.Unstructured {
			o := &unstructured.Unstructured{}
			must.Succeed(t, yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: ml, namespace: team}, spec: {clusterRef: {%s}}, %s}",
				v.GroupVersionKind().GroupVersion(), v.Kind, ref, status), o))
			return o
		}
		ref := "name: shop, kind: KubernetesCluster"
		edits := map[string][2]string{"name": {"shop", "store"}, "kind": {"KubernetesCluster", "Kubernetes"}}
		if !v.Namespaced() {
			ref, edits["namespace"] = ref+", namespace: team", [2]string{"team", "other"}
		}
		for field, edit := range edits {
			for status, allowed := range map[string]bool{"status: {clusterMissing: true}": true, "status: {phase: Pending}": false, "": false} {
				_, err := kind.Admit(t.Context(), object(strings.Replace(ref, edit[0], edit[1], 1), ""), object(ref, status))
				if (err == nil) != allowed || (err != nil && !strings.Contains(err.Error(), "spec.clusterRef."+field+" cannot change")) {
					t.Errorf("%s with %q, another %s: %v", v.Name(), status, field, err)
				}
			}
		}
	}
}
