package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/functions/compose/composetest"
)

const sxmModel = "nvidia.com/GH100_H100_SXM5_80GB"

func withGPU(model string) string {
	return "spec: {addons: {gpuOperator: {enabled: true}}, nodeGroups: {web: {gpus: [{name: " + model + "}]}}}"
}

// expectNVLink reconciles twice, since the setting must outlast the edit that caused it.
func expectNVLink(t *testing.T, w *composetest.World, off bool, pending string) {
	t.Helper()
	w.Converge()
	name := w.Desired["addon/gpu-operator"].Get("spec.forProvider.values.driver.kernelModuleConfig.name")
	options := fmt.Sprint(w.Desired["addon/gpu-driver-parameters"].Get("spec.forProvider.manifests.inline"))
	if (name == "gpu-driver-parameters") != off || strings.Contains(options, "NVreg_NvLinkDisable=1") != off {
		t.Errorf("the operator reads the options %v, and they are %s; want NVLink off: %t", name, options, off)
	}
	if got := w.Composite.Get("status.pending"); (got == nil) != (pending == "") || !strings.Contains(fmt.Sprint(got), pending) {
		t.Errorf("pending is %v, want %q", got, pending)
	}
}

func TestNVLinkIsOffForSXMModelsOnly(t *testing.T) {
	expectNVLink(t, newWorld(t, withGPU(sxmModel)), true, "")

	w := newWorld(t, withGPU(gpuModel))
	expectNVLink(t, w, false, "")
	w.Patch(w.Composite, withGPU(sxmModel))
	expectNVLink(t, w, true, "")
	w.Patch(w.Composite, withGPU(gpuModel))
	expectNVLink(t, w, true, "turning NVLink back on")
}

func TestRunningGPUsKeepTheirDriverUntilARefresh(t *testing.T) {
	w := newWorld(t, withGPU(sxmModel))
	w.Patch(w.Composite, "spec: {maintenance: {refresh: a}}")
	w.Patch(w.Catalog, "spec: {gpus: {"+sxmModel+": {disableNVLink: false}}}")
	expectNVLink(t, w, false, "")

	clear(w.Catalog)
	w.Patch(w.Composite, "status: null")
	expectNVLink(t, w, false, "maintenance.refresh")
	w.Patch(w.Composite, "spec: {maintenance: {refresh: b}}")
	expectNVLink(t, w, true, "")
}
