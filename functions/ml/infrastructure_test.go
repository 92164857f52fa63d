package ml_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skerry-dev/skerry/functions/compose/composetest"
)

const operator = "nvidiaGpuOperator/gpu-operator"

func TestNVLinkIsTurnedOffWithoutRestartingGPUPods(t *testing.T) {
	const clustersOwn = "spec: {forProvider: {controlPlane: shop-1, releaseName: gpu-operator, dependsOn: [%s]}}"
	for name, tc := range map[string]struct {
		installed    bool
		clusterAddon string
		off, warned  bool
	}{
		"before the install":         {off: true},
		"after the install":          {installed: true, warned: true},
		"the cluster's addon waits":  {clusterAddon: fmt.Sprintf(clustersOwn, "cilium")},
		"the cluster's addon has it": {installed: true, clusterAddon: fmt.Sprintf(clustersOwn, "gpu-driver-parameters"), off: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "kind: MLInfrastructure")
			w.Reconcile()
			if tc.installed {
				w.Patch(w.Children[operator], "status: {atProvider: {revision: 1}}")
			}
			if tc.clusterAddon != "" {
				w.Required["addons"] = []composetest.Resource{resource(w, tc.clusterAddon)}
			}
			w.Patch(w.Required["node-pools"][0], "spec: {forProvider: {gpus: [{name: nvidia.com/GA100_A100_SXM4_40GB}]}}")
			w.Reconcile()

			named := w.Desired[operator].Get("spec.forProvider.values.driver.kernelModuleConfig") != nil
			composed := w.Desired["nvidiaGpuOperator/gpu-driver-parameters"] != nil
			warnings := fmt.Sprint(w.Composite.Get("status.warnings"))
			if named != tc.off || composed != tc.off || strings.Contains(warnings, "NVLink") != tc.warned {
				t.Errorf("the options are named: %t, and composed: %t; the warnings are %s", named, composed, warnings)
			}
		})
	}
}

func TestTheMIGManagerRunsInVMsAndNeverRebootsTheHost(t *testing.T) {
	const manager = "spec.forProvider.values.migManager"
	w := newWorld(t, "kind: MLInfrastructure")
	w.Reconcile()
	w.Expect(w.Desired[operator], manager, "{enabled: true, env: [{name: WITH_REBOOT, value: 'true'}]}")

	w = newWorld(t, "{kind: XMLInfrastructure, metadata: {namespace: null}, spec: {clusterRef: null}}")
	w.Reconcile()
	w.Expect(w.Desired[operator], manager, "{enabled: false}")
}
