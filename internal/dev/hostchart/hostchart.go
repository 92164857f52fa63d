// Package hostchart renders cluster/charts/skerry, so that the sandbox and the
// tests run under the RBAC and admission policies that a real host gets.
package hostchart

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/skerry-dev/skerry/internal/safeyaml"
)

// Folder is the chart's place in a source tree.
const Folder = "cluster/charts/skerry"

// ProviderAccount is the ServiceAccount to which the chart grants the provider's rights.
const ProviderAccount = "provider-skerry"

// Render returns the objects that installing the chart into a namespace makes.
// Some are of Crossplane's kinds.
func Render(source, namespace string, values map[string]any) ([]*unstructured.Unstructured, error) {
	return RenderFolder(filepath.Join(source, Folder), namespace, values)
}

// RenderFolder is Render for any chart, such as Crossplane's.
func RenderFolder(folder, namespace string, values map[string]any) ([]*unstructured.Unstructured, error) {
	chart, err := loader.LoadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot load the chart: %w", err)
	}
	release := common.ReleaseOptions{Name: chart.Name(), Namespace: namespace, Revision: 1, IsInstall: true}
	all, err := util.ToRenderValues(chart, values, release, common.DefaultCapabilities)
	if err != nil {
		return nil, fmt.Errorf("cannot use the chart's values: %w", err)
	}
	files, err := engine.Render(chart, all)
	if err != nil {
		return nil, fmt.Errorf("cannot render the chart: %w", err)
	}

	var rendered []*unstructured.Unstructured
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if path.Ext(file) != ".yaml" {
			continue
		}
		objects, err := safeyaml.ReadObjects(safeyaml.Stdin, strings.NewReader(files[file]))
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", file, err)
		}
		for _, object := range objects {
			rendered = append(rendered, object.Unstructured)
		}
	}
	return rendered, nil
}
