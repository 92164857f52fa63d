package host

import (
	"os"
	"path/filepath"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"
	"sigs.k8s.io/randfill"

	"github.com/skerry-dev/skerry/internal/dev/sandbox/crds"
	"github.com/skerry-dev/skerry/test/must"
)

func TestCDIsSchemaHasEveryFieldOfOurDataVolume(t *testing.T) {
	upstream := os.Getenv("SKERRY_UPSTREAM")
	if upstream == "" {
		t.Skip("SKERRY_UPSTREAM names no folder with CDI's CRD")
	}
	crd, err := crds.Read(filepath.Join(upstream, "crds", "cdi.kubevirt.io_datavolumes.yaml"))
	must.Succeed(t, err)
	var props apiextensions.JSONSchemaProps
	for _, version := range crd.Spec.Versions {
		if version.Name == cdiv1.SchemeGroupVersion.Version {
			must.Succeed(t, extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(version.Schema.OpenAPIV3Schema, &props, nil))
		}
	}
	structural, err := schema.NewStructural(&props)
	must.Succeed(t, err)

	volume := &cdiv1.DataVolume{}
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1)
	filler.Fill(&volume.Spec)
	filler.Fill(&volume.Status)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(volume)
	must.Succeed(t, err)
	unknown := pruning.PruneWithOptions(fields, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
	if len(unknown) > 0 {
		t.Errorf("CDI would drop %v", unknown)
	}
}
