// Package charts_test holds Skerry's values against the charts that they are for.
//
// A scenario is a manifest in testdata/, with its Catalog. Beside it, a
// .want.yaml file holds parts of the objects that the real charts must render.
package charts_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	infra "github.com/skerry-dev/skerry/apis/infra/v1alpha1"
	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/values"
	"github.com/skerry-dev/skerry/internal/ops/render"
	"github.com/skerry-dev/skerry/test/must"
)

const wantSuffix = ".want.yaml"

// A release is an Addon that a scenario composes.
type release struct {
	infra.AddonParameters
	// values are final, with a stand-in for each that only the provider knows.
	values values.Values
}

// eachScenario runs a test for every scenario on every minor.
func eachScenario(t *testing.T, test func(t *testing.T, file, minor string, releases []release)) {
	files, err := filepath.Glob("testdata/*.yaml")
	must.Succeed(t, err)
	for _, file := range slices.DeleteFunc(files, func(f string) bool { return strings.HasSuffix(f, wantSuffix) }) {
		for _, minor := range slices.Sorted(maps.Keys(catalog.Defaults().Versions)) {
			t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml")+"/"+minor, func(t *testing.T) {
				t.Parallel()
				test(t, file, minor, compose(t, file, minor))
			})
		}
	}
}

func compose(t *testing.T, file, minor string) []release {
	site, err := render.ReadCatalog(t.Context(), file, nil)
	must.Succeed(t, err)
	must.Succeed(t, unstructured.SetNestedField(site.Object, minor, "spec", "defaultVersion"))
	composites, err := render.Read(t.Context(), file, nil, "team", func(string, ...any) {})
	must.Succeed(t, err)

	// An MLCluster sees the cluster that comes before it in its file.
	composed := map[string][]*unstructured.Unstructured{}
	host := render.Host{Catalog: site, Require: func(s *fnv1.ResourceSelector) ([]*unstructured.Unstructured, error) {
		return composed[s.GetKind()], nil
	}}
	var releases []release
	for _, composite := range composites {
		result, err := render.Compose(t.Context(), composite.Unstructured, host)
		must.Succeed(t, err)
		for _, resource := range result.Resources {
			composed[resource.GetKind()] = append(composed[resource.GetKind()], resource)
			if resource.GetKind() == infra.AddonKind {
				releases = append(releases, releaseOf(t, resource))
			}
		}
	}
	return releases
}

func releaseOf(t *testing.T, resource *unstructured.Unstructured) release {
	var addon infra.Addon
	must.Succeed(t, runtime.DefaultUnstructuredConverter.FromUnstructured(resource.Object, &addon))
	r := release{AddonParameters: addon.Spec.ForProvider}
	final, err := render.Releases([]*unstructured.Unstructured{resource})
	must.Succeed(t, err)
	if len(final) > 0 {
		r.values = final[0].Values
	}
	for _, config := range r.ConfigMaps {
		if config.DefaultKeyPath != "" {
			r.values = values.Merge(r.values, values.At(config.DefaultKeyPath, "any"))
		}
	}
	return r
}
