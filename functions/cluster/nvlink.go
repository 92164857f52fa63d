package cluster

import (
	"slices"

	"github.com/skerry-dev/skerry/internal/charts"
)

// nvLink decides whether the GPU driver is loaded with NVLink off, and names a change that waits.
//
// A change makes the GPU Operator evict every pod that uses a GPU. So an operator
// that exists keeps its setting until maintenance.refresh changes, or the team
// adds a model that cannot work without it.
func (c *cluster) nvLink() (disable bool, pending []string) {
	if !c.spec.Addons.GPUOperator.Enabled {
		return false, nil
	}
	models := slices.DeleteFunc(c.gpuModels(), func(model string) bool { return !charts.NeedsNVLinkOff(&c.Catalog.CatalogSpec, model) })
	needed := len(models) > 0
	added := slices.ContainsFunc(models, func(model string) bool { return !c.Observed(keyGPUDevice + model).Exists() })
	refresh := c.maintenance().Refresh
	refreshed := refresh != "" && refresh != c.composed.Maintenance.Refresh

	current := charts.HasNVLinkOff(c.operatorDependsOn)
	if current == needed || added || refreshed || !c.Observed(keyGPUOperator).Exists() {
		return needed, nil
	}
	change := "turning NVLink back on"
	if needed {
		change = "turning NVLink off, which " + models[0] + " needs to start CUDA,"
	}
	return current, []string{"gpu-operator: " + change + " restarts every GPU pod, so it waits for a new value of maintenance.refresh"}
}
