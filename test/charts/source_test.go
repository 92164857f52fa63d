//go:build realcharts

package charts_test

import (
	"bytes"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/skerry-dev/skerry/internal/catalog"
	"github.com/skerry-dev/skerry/internal/helm/manifest"
	"github.com/skerry-dev/skerry/internal/helm/source"
	"github.com/skerry-dev/skerry/test/must"
)

var downloads source.Store

// fetch reads a file of $SKERRY_CHART_DIR, or downloads it where that is not set.
func fetch(t *testing.T, file string, download func() ([]byte, error)) []byte {
	if folder := os.Getenv("SKERRY_CHART_DIR"); folder != "" {
		download = func() ([]byte, error) { return os.ReadFile(filepath.Join(folder, file)) }
	}
	data, err := download()
	must.Succeed(t, err)
	return data
}

// objectsOf returns what a release installs, with its hooks but not Helm's tests.
func objectsOf(t *testing.T, r release, minor string) []*manifest.Object {
	var documents []string
	switch {
	case r.Chart != nil:
		documents = renderChart(t, r, minor)
	case r.Manifests != nil && r.Manifests.URL != "":
		version := path.Base(path.Dir(r.Manifests.URL))
		documents = append(documents, string(fetch(t, r.ReleaseName+"-"+version+".yaml", func() ([]byte, error) {
			return downloads.File(t.Context(), r.Manifests.URL, r.Manifests.SHA256, source.Access{})
		})))
	case r.Manifests != nil:
		documents = append(documents, r.Manifests.Inline)
	default:
		return nil
	}
	objects, err := manifest.Decode([]byte(strings.Join(documents, "\n---\n")))
	if err != nil {
		t.Fatalf("%s: %v", r.ReleaseName, err)
	}
	for _, o := range objects {
		if o.GetNamespace() == "" {
			o.SetNamespace(r.Namespace)
		}
	}
	return slices.DeleteFunc(objects, func(o *manifest.Object) bool {
		return strings.HasPrefix(o.GetAnnotations()[manifest.HookAnnotation], "test")
	})
}

func renderChart(t *testing.T, r release, minor string) []string {
	archive := fetch(t, r.Chart.Name+"-"+r.Chart.Version+".tgz", func() ([]byte, error) {
		return downloads.Chart(t.Context(), source.Chart{Repository: r.Chart.Repository, Name: r.Chart.Name, Version: r.Chart.Version}, source.Access{})
	})
	c, err := loader.LoadArchive(bytes.NewReader(archive))
	must.Succeed(t, err)
	checkValues(t, c, r.values)

	capabilities := common.DefaultCapabilities.Copy()
	version, err := common.ParseKubeVersion(catalog.Defaults().Versions[minor].Patch)
	must.Succeed(t, err)
	capabilities.KubeVersion = *version
	if wanted := c.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		t.Errorf("%s %s needs Kubernetes %s", c.Name(), r.Chart.Version, wanted)
	}

	must.Succeed(t, chartutil.ProcessDependencies(c, r.values))
	options := common.ReleaseOptions{Name: r.ReleaseName, Namespace: r.Namespace, Revision: 1, IsInstall: true}
	all, err := util.ToRenderValuesWithSchemaValidation(c, r.values, options, capabilities, true) // checkValues has validated.
	must.Succeed(t, err)
	files, err := engine.Render(c, all)
	must.Succeed(t, err)

	var documents []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if path.Base(name) != "NOTES.txt" {
			documents = append(documents, files[name])
		}
	}
	return documents
}
