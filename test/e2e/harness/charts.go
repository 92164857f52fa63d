package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	catalogv1 "github.com/skerry-dev/skerry/apis/catalog/v1alpha1"
	charts "github.com/skerry-dev/skerry/internal/helm/source"
)

// DownloadChart reads a chart from $SKERRY_CHART_DIR, or else from its repository.
func DownloadChart(t testing.TB, chart catalogv1.Chart) (content []byte) {
	var store charts.Store
	var err error
	folder, file := os.Getenv("SKERRY_CHART_DIR"), chart.Name+"-"+chart.Version
	switch {
	case folder != "" && chart.Repository == "":
		content, err = os.ReadFile(filepath.Join(folder, file+".yaml"))
	case folder != "":
		content, err = os.ReadFile(filepath.Join(folder, file+".tgz"))
	case chart.Repository == "":
		content, err = store.File(t.Context(), strings.ReplaceAll(chart.Manifests, "{version}", chart.Version), "", charts.Access{})
	default:
		content, err = store.Chart(t.Context(), charts.Chart{Repository: chart.Repository, Name: chart.Name, Version: chart.Version}, charts.Access{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return content
}
